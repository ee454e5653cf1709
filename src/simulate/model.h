// model.h: what one run simulates, and the sizes that follow from it.
#pragma once

#include "base/vec.h"
#include "simulate/geometry.h"
#include "wire/cache_channel.h"

enum { MAX_SIMULATION_THREADS = 64, MAX_SLICES = 8, FILTER_MOST_BYTES = 4096, FETCH_FILTER_MOST_SETS = 256 };

struct model {
	struct geometry levels[LEVEL_COUNT];
	bool cache_sim, branch_sim, miss_curve, data, callers;
	strings_t toggles; // Patterns of the functions that turn counting on or off.
	bool instruments_at_start, collects_at_start;
	struct opener *opener; // For the modules behind addresses, with `data` or `callers`.
	unsigned threads;
	bool plain; // Use neither vector nor generated code, as on the oldest processors.

	// model_complete() sets the rest.
	unsigned granule; // The shortest line. No reference is longer, and one that spans two is split.
	unsigned data_filter_sets, fetch_filter_sets;
	unsigned slices, slice_shift; // An address's slice is (address >> slice_shift) % slices.
};

void model_complete(struct model *model);

// Without any simulation the program counts for itself, and there are no records.
static inline bool model_only_counts(const struct model *model)
{
	return !model->cache_sim && !model->branch_sim && !model->callers;
}

struct cache_options model_translator_options(const struct model *model);
