// Parallel regions of functions that are inlined into a loop in main: `heavy` has three times the work of
// `light`, in two regions, one of them with tasks. It is C++ too.
#include <stdio.h>

static inline __attribute__((always_inline)) double roots(long count)
{
	double sum = 1;
	for (long i = 0; i < count; i++)
		sum = sum / 3 + (double)i;
	return sum;
}

static double total;

static inline __attribute__((always_inline)) void heavy(long count)
{
#pragma omp parallel
	{
		total = roots(count);
	}
#pragma omp parallel
	{
#pragma omp task
		total = roots(2 * count);
	}
}

static inline __attribute__((always_inline)) void light(long count)
{
#pragma omp parallel for
	for (int i = 0; i < 2; i++)
		total = roots(count / 2);
}

int main(int argc, char **argv)
{
	for (int step = 0; step < 4 * argc; step++) {
		heavy(3000000L * argc);
		light(3000000L * argc);
	}
	printf("%g\n", total);
}
