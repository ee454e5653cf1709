// barriers STEPS: two OpenMP threads smooth a short rod, and meet at a barrier twice in each step.
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 2048 };

static double heat[CELLS], next[CELLS];

static void smooth(const double *from, double *to)
{
#pragma omp for
	for (int i = 1; i < CELLS - 1; i++)
		to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	long steps = strtol(argv[1], NULL, 10);
	for (int i = 0; i < CELLS; i++)
		heat[i] = next[i] = 1 + i % 7;
#pragma omp parallel num_threads(2)
	for (long step = 0; step < steps; step++) {
		smooth(heat, next);
		smooth(next, heat);
	}
	printf("%.6f\n", heat[CELLS / 2]);
}
