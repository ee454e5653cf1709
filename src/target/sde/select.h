// select.h: finds the values at given ranks without sorting.
#pragma once

#include <stddef.h>

#include "wire/sde.h"

struct ordering {
	size_t size;
	enum sde_type type; // SDE_OPAQUE unless `compare` is one of libsde's
	int (*compare)(const void *, const void *);
};

struct ordering sde_ordering(size_t size, int (*compare)(const void *, const void *));

// Copies to out[i] the value that a stable sort would put at ranks[i]. There are at most SDE_QUARTILES
// ranks, ascending and below `count`. Returns false if memory runs out.
bool sde_select(const struct ordering *ordering, const void *values, size_t count, const uint64_t *ranks,
		unsigned rank_count, void *out);
