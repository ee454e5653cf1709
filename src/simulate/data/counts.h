// counts.h: what the data analysis gathers, and what results.c makes the tables from.
//
// Misses are all charged. Hits, kinds of miss and the use of lines are seen in windows (simulate/windows.h)
// and in the first runs of each path, and the rest is estimated from those.
#pragma once

#include "simulate/data/objects.h"
#include "simulate/data/recency.h"

// A weighted mean of values from 0 to 1.
struct sampled_share {
	double sum, weight;
	double seen_sum; // The same without weights.
	uint64_t seen;
	float window_weights, window_squares; // The sums of the windows' weights, and of their squares.
	uint32_t latest_window;
};

// How many windows of equal weight would tell as much (Kish).
static inline double effective_windows(const struct sampled_share *share)
{
	return share->window_squares > 0
		       ? share->window_weights * share->window_weights / share->window_squares
		       : 0;
}

// For one site and one object.
struct data_row {
	struct {
		uint32_t site, object;
	} key;
	uint64_t misses, last_misses, cold_misses;
	struct sampled_share hits;          // Always 1: only the weights tell the site's objects apart.
	struct sampled_share conflicts;     // Of the misses that are not cold.
	struct sampled_share used;          // Of the lines that it fetched.
	uint32_t last_seen, last_conflicts; // Misses in the last level, of the lines whose reuse is followed.
	int64_t stride;                     // The most usual one that misses.
	uint32_t stride_lead;               // Its votes less those against it.
};

enum { ROW_CACHE_BITS = 14 };

struct data_image {
	VEC(struct data_row) rows;
	struct map positions;                 // By site and object, plus one.
	uint32_t latest[CACHE_MAX_STEPS];     // Rows, by site. Most sites only ever use one object.
	uint32_t recent[1 << ROW_CACHE_BITS]; // Rows, by a hash of their keys.
};

// The reuse of one line in 2^REUSE_SHIFT is followed. Tier n ends at a cache of REUSE_FIRST_LINES << n.
enum { REUSE_SHIFT = 6, REUSE_FIRST_LINES = 1024, REUSE_TIERS = 17 };

struct reuse {
	uint32_t misses[REUSE_TIERS + 1], kept[REUSE_TIERS + 1];
};

struct sharer {
	struct module_address code;
	uint64_t object;
};

struct sharing_count {
	double moves;
	uint64_t seen;
};

struct shared_pair {
	struct {
		struct sharer sides[2];
		uint64_t is_true;
	} key;
	int64_t offsets[2]; // Of the most usual two addresses, which have had `lead` more votes than others.
	uint64_t addresses[2], lead;
	struct sharing_count count, kept;
};

struct data_run {
	struct data_objects objects;
	VEC(struct reuse) reuse; // By object.
	SUMS(struct shared_pair) pairs;
	uint32_t windows;
};
