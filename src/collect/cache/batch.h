// batch.h: the references and branches recovered from one chunk, which is what analyses consume.
//
// Most references go to the line that their set used last. They hit and change nothing, in L1 and in any
// LRU cache with as many sets or more, so recovery drops them: a small table remembers the last line of
// each set. It starts empty for each chunk, so chunks are recovered in any order and on any core.
#pragma once

#include "collect/cache/model.h"
#include "wire/cache_image.h"

#include <stddef.h>

enum {
	BATCH_DATA = 1 << 16,
	BATCH_FETCHES = 1 << 15,
	BATCH_REFERENCES = BATCH_DATA + BATCH_FETCHES,
	BATCH_BRANCHES = 1 << 17,
	BATCH_JUMPS = 1 << 14,
	BATCH_HEADROOM = 1024, // What one more record of a plain path can add, at most.
};

// A site is the index of the step that made a reference. One that spans two granules becomes two
// neighbouring entries, of which the second has no site of its own.
enum {
	SITE_NONE = CACHE_MAX_STEPS,
	SITE_COUNT = SITE_NONE + 1,
	SITE_SPLIT = 1 << 30,
	SITE_SECOND_HALF = SITE_SPLIT | SITE_NONE,
};

enum { BRANCH_ADDRESS_BITS = 7 };

static inline uint32_t branch_event(uint32_t site, uint64_t pc, bool taken)
{
	return (site << BRANCH_ADDRESS_BITS | (uint32_t)(pc % (1 << BRANCH_ADDRESS_BITS))) << 1 | taken;
}

struct jump_event {
	uint32_t site, pc; // The low half of the pc.
	uint64_t target;
};

struct batch {
	// Every address here is that of the last byte of a granule, so none is 0.
	// The data filter is indexed by address bits as they stand, to save generated code a shift.
	uint64_t data_filter[FILTER_MOST_BYTES / sizeof(uint64_t)];
	uint64_t fetch_filter[FETCH_FILTER_MOST_SETS];
	uint64_t fs_base, gs_base;
	size_t data_count, fetch_count, branch_count, jump_count, split_count;

	// Data references from 0 on, and fetches from BATCH_DATA on.
	uint64_t addresses[BATCH_REFERENCES];
	uint32_t sites[BATCH_REFERENCES];
	uint32_t data_before[BATCH_FETCHES]; // How many data references come before each fetch.

	// Only with model.branch_sim.
	uint32_t branches[BATCH_BRANCHES];
	struct jump_event jumps[BATCH_JUMPS];
};

static inline bool batch_is_full(const struct batch *batch)
{
	return batch->data_count >= BATCH_DATA - BATCH_HEADROOM ||
	       batch->fetch_count >= BATCH_FETCHES - BATCH_HEADROOM ||
	       batch->branch_count >= BATCH_BRANCHES - BATCH_HEADROOM || batch->jump_count >= BATCH_JUMPS - 1;
}
