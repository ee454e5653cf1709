// timings.h: a thread's timed calls of one function, as figures for all its calls. Pure.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "wire/thread_block.h"

// NULL if the thread has timed no call of it.
const struct call_tally *tally_in(const struct thread_block *block, uint32_t slot);

// Fills a map from slots to copies of their tallies, with the calls that are under way closed at `end_ticks`.
// Frames below `end_sp` are left out: a longjmp or a throw has abandoned them.
void close_open_calls(const struct thread_block *block, uint64_t end_ticks, uint64_t end_sp,
		      struct map *tallies);

// In seconds. NAN for what the timed calls cannot tell.
struct timings {
	uint64_t timed;
	bool exact, callees_exact;
	double total, self, mean, least, greatest;
	double low_share; // of `total` and `mean`: the bottom of their 95% interval, as far as thinning goes
	double stands_on; // the calls that those are scaled up from
	float histogram[DURATION_BUCKETS];
};

struct timing_scale {
	double seconds_per_tick;
	double timing_s; // what one timing costs
};

// `tally` may be NULL.
void timings_from_tally(const struct thread_block *block, const struct call_tally *tally, double calls,
			struct timing_scale scale, struct timings *timings);
// No function's calls take longer than their thread has lived. False, and the times withheld, if these do.
bool timings_fit(struct timings *timings, double life_s);
// Adds the figures for `more_calls` calls to those for `calls`.
void timings_add(struct timings *sum, double calls, const struct timings *more, double more_calls);
// Whether a sum still rests on enough of its calls to have a total.
bool timings_cover(const struct timings *timings, double calls);
