// heaps.h: takes each event to the ledger of its process, and the ledgers to the profile.
#pragma once

#include "collect/heap/channel.h"
#include "collect/heap/holders.h"
#include "collect/session.h"

// Start with the first three.
struct heaps {
	struct session *session;
	struct channel *channel;
	struct holders holders;
	struct map blind_spaces; // where some frees go unseen; under the follower's lock
	double calls;            // that allocated: adds up until its reader clears it
	int64_t stacks;          // likewise

	// Private.
	struct map by_space, by_process;
	struct map dead_ends; // stacks that were cut short although the mappings had just been read
	struct tick_clock ticks;
};

void heaps_read(struct heaps *heaps);
// It is about to exit or exec.
void heaps_note_leaving(struct heaps *heaps, const struct process *process);
void heaps_end_process(struct heaps *heaps, struct process *process);
// See `find_allocator` in struct source.
int64_t heaps_find_allocator(struct heaps *heaps, const struct process *process, uint64_t address);
// Of the processes that have not ended.
void heaps_write(struct heaps *heaps);
void drop_heaps(struct heaps *heaps);
