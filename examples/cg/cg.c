#include "cg.h"

#include <math.h>
#include <sde_lib.h>
#include <stdlib.h>

static void *iterations, *products, *residuals;
static double final_residual;

// One function serves both the library's start-up and the tools that only list events.
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *sde)
{
	papi_handle_t cg = sde->init("CG");
	sde->create_counter(cg, "iterations", PAPI_SDE_DELTA, &iterations);
	sde->describe_counter(cg, "iterations", "Iterations, over all solves");
	sde->create_counter(cg, "products", PAPI_SDE_DELTA, &products);
	sde->describe_counter(cg, "products", "Sparse matrix-vector products");
	sde->create_recorder(cg, "residuals", sizeof(double), papi_sde_compare_double, &residuals);
	sde->describe_counter(cg, "residuals", "Relative residual before each iteration, and after the last");
	sde->register_counter(cg, "final_residual", PAPI_SDE_RO | PAPI_SDE_INSTANT, PAPI_SDE_double,
			      &final_residual);
	sde->describe_counter(cg, "final_residual", "Relative residual at the end of the latest solve");
	return cg;
}

// Calls this library's hook even if another library in the process defines one too.
static __typeof__(papi_sde_hook_list_events) register_events
	__attribute__((alias("papi_sde_hook_list_events")));

__attribute__((constructor)) static void start(void)
{
	papi_sde_fptr_struct_t sde;
	POPULATE_SDE_FPTR_STRUCT(sde);
	register_events(&sde);
}

static void multiply(const struct cg_matrix *a, const double *x, double *y)
{
	for (size_t row = 0; row < a->rows; row++) {
		double sum = 0;
		for (size_t k = a->row_starts[row]; k < a->row_starts[row + 1]; k++)
			sum += a->values[k] * x[a->columns[k]];
		y[row] = sum;
	}
	papi_sde_inc_counter(products, 1);
}

static double dot(size_t n, const double *x, const double *y)
{
	double sum = 0;
	for (size_t i = 0; i < n; i++)
		sum += x[i] * y[i];
	return sum;
}

static void find_scales(const struct cg_matrix *a, bool jacobi, double *scales)
{
	for (size_t row = 0; row < a->rows; row++) {
		scales[row] = 1;
		for (size_t k = a->row_starts[row]; jacobi && k < a->row_starts[row + 1]; k++)
			if (a->columns[k] == row)
				scales[row] = 1 / a->values[k];
	}
}

// The usual names: residual r, preconditioned residual z, direction p, and q = Ap.
struct vectors {
	double *r, *z, *p, *q, *scales;
};

// Takes one step, and returns r.z for the next.
static double iterate(const struct cg_matrix *a, double *x, const struct vectors *v, double last_rz)
{
	size_t n = a->rows;
	for (size_t i = 0; i < n; i++)
		v->z[i] = v->scales[i] * v->r[i];
	double rz = dot(n, v->r, v->z), beta = last_rz > 0 ? rz / last_rz : 0;
	for (size_t i = 0; i < n; i++)
		v->p[i] = v->z[i] + beta * v->p[i];
	multiply(a, v->p, v->q);
	double alpha = rz / dot(n, v->p, v->q);
	for (size_t i = 0; i < n; i++) {
		x[i] += alpha * v->p[i];
		v->r[i] -= alpha * v->q[i];
	}
	papi_sde_inc_counter(iterations, 1);
	return rz;
}

bool cg_solve(const struct cg_matrix *a, const double *b, double *x, const struct cg_options *options)
{
	size_t n = a->rows;
	double *memory = calloc(5 * n, sizeof(double));
	if (!memory)
		return false;
	struct vectors v = { memory, memory + n, memory + 2 * n, memory + 3 * n, memory + 4 * n };
	find_scales(a, options->jacobi, v.scales);
	multiply(a, x, v.q);
	for (size_t i = 0; i < n; i++)
		v.r[i] = b[i] - v.q[i];

	double b_norm = sqrt(dot(n, b, b)), rz = 0, residual;
	for (size_t done = 0;; done++) {
		residual = sqrt(dot(n, v.r, v.r)) / (b_norm > 0 ? b_norm : 1);
		papi_sde_record(residuals, sizeof(residual), &residual);
		if (residual <= options->tolerance || done == options->max_iterations)
			break;
		rz = iterate(a, x, &v, rz);
	}
	final_residual = residual;
	free(memory);
	return residual <= options->tolerance;
}
