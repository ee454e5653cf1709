// median.h: the middle of some numbers.
#pragma once

#include "base/vec.h"

static inline int doubles_ascending(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

// Sorts them. There must be at least one.
static inline double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), doubles_ascending);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
