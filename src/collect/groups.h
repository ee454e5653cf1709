// groups.h: the functions of the standard HPC interfaces, known by their names in whatever library.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct group {
	const char *name; // with its @
	bool (*contains)(const char *symbol);
};

struct error *group_find(const char *name, const struct group **group);

enum { LONGEST_ROUTINE = 24 };

struct routine {
	char name[LONGEST_ROUTINE + 1];
	bool from_fortran;
};

// The routine behind a symbol, without what Fortran compilers, 64-bit integer builds and SciPy add.
struct routine routine_of(const char *symbol);
bool is_blas(const char *symbol);
bool is_lapack(const char *symbol);
bool is_fftw(const char *symbol);
