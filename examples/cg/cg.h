// cg.h: a small conjugate-gradient solver that publishes its progress as software-defined events.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A symmetric positive-definite matrix in compressed sparse rows.
struct cg_matrix {
	size_t rows;
	const size_t *row_starts; // rows + 1 of them
	const size_t *columns;
	const double *values;
};

struct cg_options {
	double tolerance; // on |b - Ax| / |b|
	size_t max_iterations;
	bool jacobi; // precondition with the diagonal
};

// Improves the guess in `x` until Ax = b within the tolerance. False if it did not get there.
bool cg_solve(const struct cg_matrix *a, const double *b, double *x, const struct cg_options *options);
