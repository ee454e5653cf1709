// lru.h: a set-associative cache with least-recently-used replacement, fed arrays of addresses.
//
// Each set is kept in order of use. With AVX2 and up to 32 ways, a set is searched and reordered without a
// branch, and its tags are narrow: four bytes taken from the middle of the address. Those are exact while no
// two regions of memory in use share them, which is checked at each reference. If two ever do, the cache
// changes to whole tags for good.
#pragma once

#include <emmintrin.h>
#include <stddef.h>

#include "simulate/geometry.h"

enum { LRU_REGIONS = 1 << 16, LRU_LOOKAHEAD = 16, LRU_OUTCOME_SLACK = 64 };

struct lru {
	uint64_t set_mask;
	unsigned line_shift;
	unsigned ways, stride; // A set holds `stride` tags, of which those past `ways` have been evicted.
	unsigned tag_byte;     // Where a narrow tag starts in an address; 0 once tags are whole.
	uint32_t regions[LRU_REGIONS]; // By the upper half of a narrow tag: that half, and the 16 bits above
				       // it.
	_Alignas(64) uint64_t tags[];
};

size_t lru_size(struct geometry geometry);
// `lru` is lru_size() zeroed bytes.
void lru_init(struct lru *lru, struct geometry geometry, bool plain);

// Refers to addresses[list[i]], or addresses[i] without a list, and sets missed[i] to 0 or 1.
// Addresses are below 2^56, and the array is followed by LRU_LOOKAHEAD readable ones.
void lru_run(struct lru *lru, const uint64_t *addresses, const uint32_t *list, size_t count, uint8_t *missed);

static inline uint64_t lru_miss_bits(const uint8_t *missed, size_t count)
{
	uint64_t bits = 0;
#pragma GCC unroll 4
	for (unsigned i = 0; i < 64; i += 16)
		bits |= (uint64_t)_mm_movemask_epi8(
				_mm_slli_epi16(_mm_loadu_si128((const __m128i *)&missed[i]), 7))
			<< i;
	return count < 64 ? bits & ((1ULL << count) - 1) : bits;
}

// Visits the misses in missed[from..to), which must be followed by LRU_OUTCOME_SLACK readable bytes.
#define lru_each_miss(i, missed, from, to)                                                                   \
	for (size_t i##_block = (from), i##_end = (to); i##_block < i##_end; i##_block += 64)                \
		for (uint64_t i##_bits = lru_miss_bits(&(missed)[i##_block], i##_end - i##_block), i;        \
		     i##_bits && (i = i##_block + __builtin_ctzll(i##_bits), true);                          \
		     i##_bits &= i##_bits - 1)
