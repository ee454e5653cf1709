// stencil SWEEPS: smooths a grid of 16 MB, along its rows and then along its columns.
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1000 };

static double grid[SIDE][SIDE], smoothed[SIDE][SIDE];

static void sweep(void)
{
	for (int row = 0; row < SIDE; row++)
		for (int column = 1; column < SIDE - 1; column++)
			smoothed[row][column] = (grid[row][column - 1] + grid[row][column + 1]) / 2;
	for (int column = 0; column < SIDE; column++)
		for (int row = 1; row < SIDE - 1; row++)
			grid[row][column] = (smoothed[row - 1][column] + smoothed[row + 1][column]) / 2;
}

int main(int argc, char **argv)
{
	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			grid[row][column] = row ^ column;
	for (long sweeps = argc > 1 ? strtol(argv[1], NULL, 10) : 1; sweeps > 0; sweeps--)
		sweep();
	printf("%f\n", grid[SIDE / 2][SIDE / 2]);
}
