// plain_simulator.h: Cachegrind's model, written as simply as it can be, to check the tuned simulator
// against.
#pragma once

#include "base/memory.h"
#include "base/scope.h"
#include "simulate/analysis.h"

struct plain_cache {
	struct geometry geometry;
	uint64_t clock;
	struct plain_way {
		uint64_t line, used_at; // Empty while used_at is 0.
	} * ways;
};

struct plain_predictor {
	uint8_t counters[128][128];
	unsigned history;
	uint64_t targets[512];
};

static inline struct plain_cache plain_cache_create(struct geometry geometry)
{
	return (struct plain_cache){ geometry, 0,
				     ecalloc(geometry.size / geometry.line, sizeof(struct plain_way)) };
}

static inline bool plain_line_misses(struct plain_cache *cache, uint64_t line)
{
	struct plain_way *set = &cache->ways[line % geometry_sets(cache->geometry) * cache->geometry.ways],
			 *oldest = set;
	for (struct plain_way *way = set; way < set + cache->geometry.ways; way++) {
		if (way->used_at && way->line == line) {
			way->used_at = ++cache->clock;
			return false;
		}
		if (way->used_at < oldest->used_at)
			oldest = way;
	}
	*oldest = (struct plain_way){ line, ++cache->clock };
	return true;
}

static inline bool plain_misses(struct plain_cache *cache, uint64_t address, unsigned size)
{
	bool missed = false;
	for (uint64_t line = address / cache->geometry.line;
	     line <= (address + size - 1) / cache->geometry.line; line++)
		missed |= plain_line_misses(cache, line);
	return missed;
}

// `counts` is the reference's, then its misses at each level.
static inline void plain_refer(struct plain_cache *first, struct plain_cache *last, uint64_t address,
			       unsigned size, uint64_t counts[3])
{
	counts[0]++;
	if (plain_misses(first, address, size)) {
		counts[1]++;
		counts[2] += plain_misses(last, address, size);
	}
}

static inline bool plain_mispredicts(struct plain_predictor *predictor, uint64_t pc, bool taken)
{
	uint8_t *counter = &predictor->counters[predictor->history][pc % 128];
	bool wrong = (*counter >= 2) != taken;
	if (taken && *counter < 3)
		++*counter;
	if (!taken && *counter > 0)
		--*counter;
	predictor->history = (predictor->history * 2 + taken) % 128;
	return wrong;
}

static inline bool plain_mispredicts_target(struct plain_predictor *predictor, uint64_t pc, uint64_t target)
{
	bool wrong = predictor->targets[pc % 512] != target;
	predictor->targets[pc % 512] = target;
	return wrong;
}
