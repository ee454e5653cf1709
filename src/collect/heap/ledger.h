// ledger.h: one process's sampled blocks, and what they say of all its blocks. Pure.
//
// A sample stands for the inverse of its chance of being taken, which makes every sum unbiased (Horvitz and
// Thompson). Memory follows the live samples and the sites.
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/vec.h"
#include "collect/heap/course.h"
#include "wire/heap_sampling.h"

#define SHORT_LIFE_S 0.001

struct estimate {
	double value, variance;
};

// It is exact again once the last block that was left to chance has gone.
struct holding {
	double certain;
	struct estimate sampled;
	int64_t samples;
};

// Each has a peak of its own. Libraries map much that they never touch, which can move the first.
enum heap_part { WHOLE_HEAP, BLOCKS_ALONE, HEAP_PARTS };

// The blocks of one stack.
struct heap_site {
	int64_t stack, holder;
	int64_t samples;
	double step; // the most bytes that a sample has stood for; 0 if all were certain
	struct estimate allocations, allocated, short_lived;
	double freed, lifetimes_s;
	struct estimate abandoned; // by earlier programs of the process

	// Private.
	struct site_part {
		struct holding live;
		struct estimate at_peak;
		uint64_t peak_number; // that `at_peak` is of
	} parts[HEAP_PARTS];
	struct site_course course;
};

struct block {
	uint64_t address, size;
	struct heap_site *site; // NULL unless it has MARK_STACK
	struct heap_verdict verdict;
	double born_s;
};

// Zeroed it is empty.
struct heap_ledger {
	struct map sites;
	struct heap_course *course; // its owner's, which it adds to; may be NULL
	double calls;               // that allocated
	struct ledger_part {
		struct holding live;
		double peak_bytes, peak_s;
		uint64_t peak_number;
	} parts[HEAP_PARTS];

	// Private.
	struct map blocks;          // by address
	struct map moving;          // by thread: the block that its last `realloc` began with, and when
	VEC(struct entry) mappings; // by address
};

// `stack` and `holder` are below 2^32.
struct heap_site *ledger_site(struct heap_ledger *ledger, int64_t stack, int64_t holder);

void ledger_allocate(struct heap_ledger *ledger, struct block block);
// These ignore what was not sampled.
void ledger_free(struct heap_ledger *ledger, uint64_t address, double time);
void ledger_begin_move(struct heap_ledger *ledger, uint32_t thread, uint64_t address, double time);
void ledger_undo_move(struct heap_ledger *ledger, uint32_t thread, uint64_t address);

void ledger_map(struct heap_ledger *ledger, struct block mapping);
void ledger_unmap(struct heap_ledger *ledger, uint64_t address, uint64_t size, double time);
// `moved` gives the new address, size and time.
void ledger_remap(struct heap_ledger *ledger, uint64_t address, uint64_t size, struct block moved);

// What is live was never freed, but takes no part in later peaks.
void ledger_exec(struct heap_ledger *ledger, double time);

// The sampled block that holds the address, if that is near its start or the block is a mapping; else NULL.
const struct block *ledger_block_at(const struct heap_ledger *ledger, uint64_t address);
double ledger_bytes(const struct heap_ledger *ledger);
struct estimate site_peak(const struct heap_ledger *ledger, const struct heap_site *site,
			  enum heap_part part);
struct estimate site_unfreed(const struct heap_site *site);
void drop_heap_ledger(struct heap_ledger *ledger);
