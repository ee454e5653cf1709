// Prints the nanoseconds that a call to a tiny function takes, in the fastest of many rounds.
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 100, CALLS = 50000 };

__attribute__((noipa)) long tiny(long x)
{
	return x * 5 + (x >> 7);
}

static double cpu_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
	double fastest = 1e18;
	for (int round = 0; round < ROUNDS; round++) {
		double start = cpu_ns();
		for (long i = 0; i < CALLS; i++)
			tiny(i);
		double took = cpu_ns() - start;
		fastest = took < fastest ? took : fastest;
	}
	printf("%.2f\n", fastest / CALLS);
}
