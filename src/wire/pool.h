// pool.h: hands out the numbers of buffers that are too big for a ring (ring.h), which carries the numbers.
//
// A bit says that a buffer is taken. Each change is one atomic step, so a killed owner blocks nobody. Its
// buffers stay taken until tare frees them.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define POOL_WORDS(count) (((count) + 63) / 64)

// The lowest that is free, so that few pages are touched. `count` if there is none.
static inline uint32_t pool_take(_Atomic uint64_t *taken, uint32_t count)
{
	for (uint32_t word = 0; word < POOL_WORDS(count); word++)
		for (uint64_t seen = taken[word]; ~seen;) {
			uint32_t index = 64 * word + (uint32_t)__builtin_ctzll(~seen);
			if (index >= count)
				return count;
			if (atomic_compare_exchange_weak(&taken[word], &seen, seen | (seen + 1)))
				return index;
		}
	return count;
}

static inline bool pool_is_taken(const _Atomic uint64_t *taken, uint32_t index)
{
	return taken[index / 64] >> index % 64 & 1;
}

static inline void pool_free(_Atomic uint64_t *taken, uint32_t index)
{
	taken[index / 64] &= ~(UINT64_C(1) << index % 64);
}
