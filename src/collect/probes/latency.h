// latency.h: histograms of each function's durations over time. Long runs keep fewer, longer intervals.
#pragma once

#include "profile/profile.h"
#include "wire/thread_block.h"

// What has been taken of one thread's calls of one function. Zero-initialised it is nothing.
struct latency_taken {
	uint64_t timed;
	uint32_t *buckets;
};

// Zero-initialised it is empty.
struct latency {
	VEC(double) ends; // of the intervals that are closed
	double length;
	struct map cells; // by interval and function
	bool is_rearranged;
};

// Adds what is new to the open interval.
void latency_take(struct latency *latency, int64_t function, const struct thread_block *block,
		  const struct call_tally *tally, double seconds_per_tick, struct latency_taken *taken);
// Whether the open interval is long enough. If so, take all calls and then close it.
bool latency_is_due(const struct latency *latency, double now);
void latency_close(struct latency *latency, double now);
void latency_write(struct latency *latency, struct profile *profile, int64_t run, double now);
void drop_latency(struct latency *latency);
