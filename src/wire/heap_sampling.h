// heap_sampling.h: which blocks are sampled, and with what chance.
//
// Points fall at random among the bytes that are allocated, and a block with a point in it is sampled. There
// are two independent sets. One gives a block its stack. The other, denser and cheaper, follows the heap's
// total and so finds the moment of its peak, which the first then weighs without the bias of a maximum.
//
// Calls are sorted into strata by return address and size. A stratum's points thin out as it allocates, so
// that a busy call site cannot drown out a quiet one.
#pragma once

#include <stdint.h>

enum {
	STRATUM_BITS = 9,
	STRATA = 1 << STRATUM_BITS,
	STRATUM_SIZE_MASK = 0x1f0, // so one call site spreads over a few strata at most
	STRATUM_MULTIPLIER = 0x2c1b3c6d,

	LEAST_DISTANCE = 16 << 10, // bytes between two stacks, on average
	QUIET_DISTANCE = 1 << 20,  // the most that pressure makes of it
	TALLIES_A_STACK = 4,
	STRATUM_QUOTA = 512,         // stacks while its bytes grow by a factor of e: an error of 3%
	LONGEST_STRETCH = 256 << 10, // that passes without a visit, so that a stratum hears of a new pace
	LARGE_BLOCK = 16 << 20,      // is always taken
	RARE_BLOCKS = 16,            // so are this many recent ones that are beyond the quiet distance
	PRESSURE_STEPS = 16,         // to a doubling of all distances
	MOST_PRESSURE = 8 * PRESSURE_STEPS, // which leaves a busy stratum two stacks of its quota
};

enum heap_mark { MARK_TALLY = 1, MARK_STACK = 2 };

// Zeroed it is ready. The trampoline takes each block's weight off a countdown, and visits if that borrows.
struct stratum {
	uint64_t distance; // that the countdown was drawn with
	uint64_t recent;   // bytes, halved in each epoch
	uint32_t epoch;
	uint32_t armed; // what the countdown started from
	uint32_t due;   // the mark of the point at its end, or 0
};

struct heap_verdict {
	unsigned marks;
	uint64_t distance; // 0 if the block was certain to have both
};

// An empty block has a chance too.
static inline uint64_t block_weight(uint64_t size)
{
	return size + 1;
}

static inline uint32_t stratum_of(uint64_t return_address, uint64_t size)
{
	return (uint32_t)(return_address + (size & STRATUM_SIZE_MASK)) * STRATUM_MULTIPLIER >>
	       (32 - STRATUM_BITS);
}
