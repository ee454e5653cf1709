// routines.h: where the routines of BLAS, LAPACK and FFTW have their sizes, and how much work those mean.
// Pure.
#pragma once

#include <stdbool.h>

#include "collect/groups.h"
#include "wire/arguments.h"

struct shaped_routine {
	char name[LONGEST_ROUTINE + 1]; // the same for all its interfaces; empty for FFTW
	union shape_recipe recipe;      // but for the subject
	uint8_t stack_words;
	const struct operation *operation; // NULL if its sizes are not read
	bool is_complex;
};

struct call_shape {
	double m, n, k; // NAN for those that it does not have
	double batch;   // transforms in one call; else NAN
	double flops; // of one call, by the leading terms of the usual algorithm; NAN if that depends on the
		      // data
};

// False if the symbol is none of theirs.
bool shaped_routine_of(const char *symbol, struct shaped_routine *routine);
struct call_shape shape_of(const struct shaped_routine *routine, const double sizes[static 3],
			   uint64_t fourth);
