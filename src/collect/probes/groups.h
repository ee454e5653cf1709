// groups.h: the functions of the standard HPC interfaces, known by their names in whatever library.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct group {
	const char *name; // with its @
	bool (*contains)(const char *symbol);
};

struct error *group_find(const char *name, const struct group **group);
