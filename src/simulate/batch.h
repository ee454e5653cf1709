// batch.h: the references and branches recovered from one chunk, which is what analyses consume.
//
// Most references go to the line that their set used last. They hit and change nothing, in L1 and in any
// LRU cache with as many sets or more, so recovery drops them: a small table remembers the last line of
// each set. It starts empty for each chunk, so chunks are recovered in any order and on any core.
#pragma once

#include "simulate/model.h"
#include "simulate/windows.h"
#include "wire/cache_channel.h"

#include <stddef.h>
#include <sys/param.h>

enum {
	BATCH_HEADROOM = 2048,    // What one more record of a plain path can add, at most.
	BATCH_ENTRIES = 62 << 10, // It is full when its entries of all kinds together reach this.
	BATCH_DATA = BATCH_ENTRIES + BATCH_HEADROOM,
	BATCH_FETCHES = BATCH_DATA,
	BATCH_REFERENCES = BATCH_DATA + BATCH_FETCHES,
	BATCH_BRANCHES = BATCH_DATA,
	BATCH_JUMPS = CACHE_CHUNK_BYTES / 8, // One for each record.
	BATCH_NOTES = CACHE_CHUNK_BYTES / sizeof(struct cache_note),
};

// A site is the index of the step that made a reference. One that spans two granules has an entry for each
// half that the filter lets through, with these flags.
enum {
	SITE_MASK = CACHE_MAX_STEPS - 1,
	SITE_FIRST_HALF = 1 << 28,
	SITE_SECOND_HALF = 1 << 29,
	SITE_AFTER_FIRST_HALF = 1 << 30, // The entry before this second half is its first.
};

#define FILTER_EMPTY 0x8080808080808080 // Far from any address.

enum { BRANCH_ADDRESS_BITS = 7 };

static inline uint32_t branch_event(uint32_t site, uint64_t pc, bool taken)
{
	return (site << BRANCH_ADDRESS_BITS | (uint32_t)(pc % (1 << BRANCH_ADDRESS_BITS))) << 1 | taken;
}

struct jump_event {
	uint32_t site, pc; // The low half of the pc.
	uint64_t target;
};

struct call_event {
	uint64_t sp; // Where the return address lies.
	uint64_t pc; // 0 for a return.
};

// The counts are those of the batch's entries before it.
struct note_event {
	struct cache_note note;
	uint32_t data_before, calls_before, touches_before;
};

// A data reference as it was before the filter, or several elements of a string that lie in one granule.
struct touch {
	uint64_t address;
	uint64_t pc;
	uint32_t site, entry; // The first entry that it made, if one of its halves `passed`.
	uint16_t size, elements;
	bool passed[2];
};

// One run of a path. The ends are those of its entries in the batch.
struct pass {
	uint64_t sp; // At its start.
	uint64_t instructions, reads, writes, branches;
	uint32_t path, data_end, fetch_end, branch_end, jump_end;
};

enum { MISSED_FIRST = 1, MISSED_LAST = 2, OUTCOME_SLACK = 64 };

struct batch {
	// The filters hold the address of a granule, or FILTER_EMPTY. That for data is indexed by address
	// bits as they stand, to save generated code a shift.
	uint64_t data_filter[FILTER_MOST_BYTES / sizeof(uint64_t)];
	uint64_t fetch_filter[FETCH_FILTER_MOST_SETS];
	uint64_t fs_base, gs_base;
	size_t data_count, fetch_count, branch_count, jump_count;
	size_t call_count, note_count, touch_count, pass_count, mispredicted_count;
	struct cache_origin origin;
	struct window_place window;
	bool is_full_chunk;

	// Data references from 0 on, and fetches from BATCH_DATA on. An address may be any in its granule.
	uint64_t addresses[BATCH_REFERENCES];
	uint32_t sites[BATCH_REFERENCES];
	uint32_t data_before[BATCH_FETCHES]; // How many data references come before each fetch.

	// Only with model.branch_sim.
	uint32_t branches[BATCH_BRANCHES];
	struct jump_event jumps[BATCH_JUMPS];

	// Only with model.data. Touches are complete in a window. Elsewhere they are of a path's first runs.
	struct call_event calls[BATCH_DATA];
	struct note_event notes[BATCH_NOTES];
	char file_name[CACHE_NAME_BYTES]; // A note that has one is the batch's last.
	struct touch touches[BATCH_DATA];

	// Only with model.callers.
	struct pass passes[BATCH_JUMPS];

	// The caches and the predictors leave these for the analyses that come last.
	uint8_t outcomes[BATCH_REFERENCES + OUTCOME_SLACK];
	uint32_t mispredicted[BATCH_BRANCHES]; // Positions in `branches`, ascending.
	bool jumps_mispredicted[BATCH_JUMPS];
};

static inline bool batch_is_full(const struct batch *batch)
{
	return batch->data_count + batch->fetch_count + batch->branch_count + batch->call_count +
		       batch->touch_count >=
	       BATCH_ENTRIES;
}

// The halves of a reference are one miss at most, which goes to the first that missed.
static inline bool batch_counts_miss(const struct batch *batch, size_t entry)
{
	return batch->outcomes[entry] &&
	       !(batch->sites[entry] & SITE_AFTER_FIRST_HALF && batch->outcomes[entry - 1]);
}
