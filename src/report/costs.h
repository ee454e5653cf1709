// costs.h: all that a profile knows of what each function and source line cost by itself, for exports.
#pragma once

#include "report/call_tree.h"
#include "report/weights.h"

enum { MOST_METRICS = 32 }; // further counters are left out

struct metric {
	char *name;
	enum unit unit;
};

struct site {
	uint32_t function; // in the call tree
	uint32_t file;     // in `files`; 0 if unknown
	uint32_t line;
	int64_t values[MOST_METRICS]; // none is negative
};

struct costs {
	struct call_tree tree;
	VEC(struct metric) metrics;
	bool sampled; // the first metric is the weight, which the tree has too
	strings_t files;
	struct map file_by_hash;
	VEC(struct site) sites; // those of one function are adjacent
	uint32_t *home_files;   // by function: the file with most of its lines
};

// A weight other than the default is the only metric. Fails if there is no cost at all.
struct error *costs_load(struct profile *profile, const struct weight *weight, struct costs *costs);
// By its printable path; 0 if no cost falls to it.
uint32_t costs_file(const struct costs *costs, const char *path);
void drop_costs(struct costs *costs);

// Stays at INT64_MAX instead of overflowing.
static inline void cost_add(int64_t *sum, int64_t part)
{
	if (__builtin_add_overflow(*sum, part, sum))
		*sum = INT64_MAX;
}
