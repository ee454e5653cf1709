// heap_draws.h: chooses the blocks to sample, as wire/heap_sampling.h describes. Pure, and in integers.
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "base/random.h"
#include "wire/heap_sampling.h"

struct heap_pace {
	uint64_t least_distance;
	uint32_t pressure, epoch;
};

// Exponentially distributed: -ln(m / 2^k) is k ln 2 + 2 atanh((1 - m) / (1 + m)), here with 32 binary places.
static inline uint64_t draw_distance(uint64_t *random, uint64_t mean)
{
	const uint64_t one = 1ULL << 32, ln2 = 0xb17217f8;
	uint64_t uniform = random_next(random) | 1, k = __builtin_clzll(uniform), m = uniform << k >> 32;
	uint64_t z = ((one - m) << 32) / (one + m), square = z * z >> 32;
	uint64_t series = one + ((one / 3 + ((one / 5 + square / 7) * square >> 32)) * square >> 32);
	return (unsigned __int128)mean * (k * ln2 + (z * series >> 31)) >> 32;
}

static inline uint64_t under_pressure(uint64_t distance, uint32_t pressure, uint64_t farthest)
{
	distance = MIN(distance, farthest) << pressure / PRESSURE_STEPS;
	return MIN(distance / PRESSURE_STEPS * (PRESSURE_STEPS + pressure % PRESSURE_STEPS), farthest);
}

// Past a point, only busy strata give way: a burst must not blind tare to what the rest of the program does.
static inline uint64_t paced_distance(const struct stratum *stratum, struct heap_pace pace)
{
	uint64_t quiet =
		under_pressure(pace.least_distance, pace.pressure, MAX(pace.least_distance, QUIET_DISTANCE));
	return MAX(quiet, under_pressure(stratum->recent / STRATUM_QUOTA, pace.pressure, 1ULL << 40));
}

// For a block of that weight, which has made the countdown `left`. Gives the next one in `stratum->armed`.
// Points have no memory, so what lies beyond the one that was due can be drawn anew, at any distance.
static inline struct heap_verdict stratum_visit(struct stratum *stratum, uint64_t left, uint64_t weight,
						struct heap_pace pace, uint64_t *random)
{
	uint32_t age = pace.epoch - stratum->epoch;
	stratum->recent = age < 64 ? stratum->recent >> age : 0;
	stratum->epoch = pace.epoch;
	bool was_sure_to_visit = !stratum->distance || weight > LONGEST_STRETCH;
	struct heap_verdict verdict = { stratum->due, stratum->distance };
	uint64_t unseen = -left;
	if (was_sure_to_visit) {
		verdict = (struct heap_verdict){ 0, paced_distance(stratum, pace) };
		unseen = weight;
	}
	bool is_rare = weight > QUIET_DISTANCE && stratum->recent / RARE_BLOCKS < weight;
	if (weight > verdict.distance || weight > LARGE_BLOCK || is_rare)
		verdict = (struct heap_verdict){ MARK_TALLY | MARK_STACK };
	else
		verdict.marks |=
			(draw_distance(random, verdict.distance / TALLIES_A_STACK) < unseen) * MARK_TALLY |
			(draw_distance(random, verdict.distance) < unseen) * MARK_STACK;

	stratum->recent += stratum->armed - left;
	uint64_t distance = stratum->distance = paced_distance(stratum, pace);
	uint64_t to_tally = draw_distance(random, distance / TALLIES_A_STACK),
		 to_stack = draw_distance(random, distance);
	uint64_t to_point = MIN(to_stack, to_tally);
	uint64_t stretch = MIN(distance, LONGEST_STRETCH);
	stratum->due = to_point >= stretch ? 0 : to_stack < to_tally ? MARK_STACK : MARK_TALLY;
	stratum->armed = stratum->due ? to_point : stretch;
	return verdict;
}
