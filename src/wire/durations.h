// durations.h: the buckets of a histogram of durations, four to each power of two. Profiles store their
// numbers.
#pragma once

#include <stdint.h>

enum { DURATION_BUCKETS = 176 }; // to almost ten hours

static inline unsigned duration_bucket(uint64_t ns)
{
	if (ns < 4)
		return ns;
	unsigned exponent = 63 - __builtin_clzll(ns);
	unsigned bucket = 4 * (exponent - 1) + (ns >> (exponent - 2) & 3);
	return bucket < DURATION_BUCKETS ? bucket : DURATION_BUCKETS - 1;
}

// The least nanoseconds that fall in the bucket.
static inline uint64_t duration_bucket_floor(unsigned bucket)
{
	return bucket < 4 ? bucket : (uint64_t)(4 + bucket % 4) << (bucket / 4 - 1);
}
