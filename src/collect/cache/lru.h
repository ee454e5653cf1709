// lru.h: a set-associative cache with least-recently-used replacement, fed lists of references.
//
// Each set is kept in order of use. With AVX2 and up to 32 ways, a set of 32-bit tags is searched and
// reordered without a branch. Such tags are exact while no two regions of memory in use share them, which
// is checked at each reference; if two ever do, the cache changes to whole tags for good.
#pragma once

#include "collect/cache/batch.h"

enum { LRU_REGIONS = 4096, LRU_MISSED = 1 << 30 };

struct lru {
	uint64_t set_mask;
	unsigned line_shift, tag_shift;
	unsigned ways, stride; // A set holds `stride` tags, of which those past `ways` have been evicted.
	bool narrow;
	uint64_t regions[LRU_REGIONS];
	_Alignas(64) uint64_t tags[];
};

// Misses by site: of the level above in the low half, and of this level in the high half.
struct miss_counts {
	uint64_t packed[SITE_COUNT];
	uint64_t carried[SITE_COUNT][2];
};

struct lru_work {
	const struct batch *batch;
	const uint32_t *list; // Indices into the batch; NULL for those from `first` on.
	size_t first, count;

	// Receives the index of each reference that missed or is split, with LRU_MISSED if it missed.
	// It needs room for `count`, and may be `list` itself.
	uint32_t *out;
	// If given, every reference is counted here, and `out` receives only the split ones.
	struct miss_counts *counts;
};

size_t lru_size(struct geometry geometry);
// `lru` is lru_size() zeroed bytes.
void lru_init(struct lru *lru, struct geometry geometry, bool plain);
// Returns the length of `out`.
size_t lru_run(struct lru *lru, const struct lru_work *work);

void miss_counts_read(const struct miss_counts *counts, uint32_t site, uint64_t *above, uint64_t *here);
