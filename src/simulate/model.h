// model.h: what one run simulates, and the sizes that follow from it.
#pragma once

#include "simulate/geometry.h"

enum { MAX_SIMULATION_THREADS = 64, MAX_SLICES = 8, FILTER_MOST_BYTES = 4096, FETCH_FILTER_MOST_SETS = 256 };

struct model {
	struct geometry levels[LEVEL_COUNT];
	bool branch_sim, miss_curve;
	unsigned threads;
	bool plain; // Use neither vector nor generated code, as on the oldest processors.

	// model_complete() sets the rest.
	unsigned granule; // The shortest line. No reference is longer, and one that spans two is split.
	unsigned data_filter_sets, fetch_filter_sets;
	unsigned slices, slice_shift; // An address's slice is (address >> slice_shift) % slices.
};

void model_complete(struct model *model);
