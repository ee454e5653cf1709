// Prints the nanoseconds that an allocation and its free take: the median of many short rounds.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 101, PAIRS = 10000 };

static void *volatile kept;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
	double rounds[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		double began = now();
		for (int i = 0; i < PAIRS; i++)
			free(kept = malloc(128));
		rounds[round] = (now() - began) / PAIRS;
	}
	qsort(rounds, ROUNDS, sizeof(*rounds), by_value);
	printf("ns %.2f\n", rounds[ROUNDS / 2]);
}
