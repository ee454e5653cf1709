// Steady heat flow in a square plate of two materials. It knows nothing of software-defined events.
//
//   heat [jacobi]
#include <stdio.h>
#include <string.h>

#include "cg.h"

enum { SIDE = 64, CELLS = SIDE * SIDE };

static size_t row_starts[CELLS + 1], columns[5 * CELLS];
static double values[5 * CELLS], heating[CELLS], temperature[CELLS];

// A square in the middle conducts a thousand times better than the rest.
static double conductivity(int x, int y)
{
	return x >= SIDE / 4 && x < 3 * SIDE / 4 && y >= SIDE / 4 && y < 3 * SIDE / 4 ? 1000 : 1;
}

// Heat flows to the four neighbours. Beyond the edge, the temperature is 0.
static size_t add_row(int x, int y, size_t used)
{
	static const int steps[4][2] = { { -1, 0 }, { 1, 0 }, { 0, -1 }, { 0, 1 } };
	size_t diagonal = used++;
	columns[diagonal] = (size_t)y * SIDE + (size_t)x;
	for (int i = 0; i < 4; i++) {
		int to_x = x + steps[i][0], to_y = y + steps[i][1];
		double conductance = 2 / (1 / conductivity(x, y) + 1 / conductivity(to_x, to_y));
		values[diagonal] += conductance;
		if (to_x >= 0 && to_x < SIDE && to_y >= 0 && to_y < SIDE) {
			columns[used] = (size_t)to_y * SIDE + (size_t)to_x;
			values[used++] = -conductance;
		}
	}
	return used;
}

int main(int argc, char **argv)
{
	for (int cell = 0; cell < CELLS; cell++) {
		row_starts[cell + 1] = add_row(cell % SIDE, cell / SIDE, row_starts[cell]);
		heating[cell] = 1;
	}
	struct cg_matrix matrix = { CELLS, row_starts, columns, values };
	struct cg_options options = {
		.tolerance = 1e-8,
		.max_iterations = 10000,
		.jacobi = argc > 1 && !strcmp(argv[1], "jacobi"),
	};
	if (!cg_solve(&matrix, heating, temperature, &options)) {
		puts("did not converge");
		return 1;
	}
	printf("temperature at the centre: %.2f\n", temperature[CELLS / 2 + SIDE / 2]);
	return 0;
}
