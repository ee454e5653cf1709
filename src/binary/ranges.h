// ranges.h: vectors of structs that begin with a range of addresses.
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct address_range {
	uint64_t start, end;
};

// For vec_sort().
static inline int by_range_start(const void *a, const void *b)
{
	return ORDER(((const struct address_range *)a)->start, ((const struct address_range *)b)->start);
}

static inline int against_range(const void *key, const void *item)
{
	const struct address_range *range = item;
	uint64_t address = *(const uint64_t *)key;
	return address < range->start ? -1 : address >= range->end;
}

// The item of a sorted vector that holds the address, or NULL.
#define ranges_find(vec, address)                                                                            \
	((vec)->count ? bsearch(&(uint64_t){ address }, (vec)->items, (vec)->count, sizeof(*(vec)->items),   \
				against_range)                                                               \
		      : NULL)
