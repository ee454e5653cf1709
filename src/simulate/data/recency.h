// recency.h: how many other lines were used since a line last was, roughly: a fully associative LRU cache.
//
// Lines are kept in order of use, in tiers. The first has a given size, and each further one doubles the
// total.
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum { RECENCY_MOST_TIERS = 20 };

struct recency_node {
	uint64_t line;
	uint32_t newer, older, next_in_bucket, tier;
};

// Zeroed but for `first_size` and `tiers`, it is empty.
struct recency {
	uint32_t first_size, tiers;
	VEC(struct recency_node) nodes; // Node 0 closes the ring.
	uint32_t *buckets, bucket_bits;
	uint32_t oldest[RECENCY_MOST_TIERS]; // Of each full tier.
};

// Makes the line the newest. Returns the tier in which it was, or `tiers` if it was in none.
unsigned recency_touch(struct recency *recency, uint64_t line);

// Leaves it empty.
void drop_recency(struct recency *recency);
