// Prints the CPU nanoseconds that one call takes: with a number, with a string, and of a tiny dgemm.
#include <stdio.h>
#include <time.h>

enum { CALLS = 1000000 };

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *,
	    double *, double *, int *);

__attribute__((noipa)) long by_number(long level)
{
	return 3 * level + 1;
}

__attribute__((noipa)) long by_text(const char *name)
{
	return 3 * name[0] + 1;
}

static double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(void)
{
	double matrix[4] = { 0 }, product[4], one = 1, zero = 0, start = cpu_ns();
	for (long i = 0; i < CALLS; i++)
		by_number(i % 8);
	double numbered = cpu_ns();
	for (long i = 0; i < CALLS; i++)
		by_text(i % 2 ? "pressure" : "velocity");
	double named = cpu_ns();
	for (int i = 0, n = 2; i < CALLS; i++)
		dgemm_("N", "N", &n, &n, &n, &one, matrix, &n, matrix, &n, &zero, product, &n);
	printf("%f %f %f\n", (numbered - start) / CALLS, (named - numbered) / CALLS,
	       (cpu_ns() - named) / CALLS);
}
