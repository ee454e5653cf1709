// heap.h: how the agents tell tare of sampled blocks. docs/heap.md has the user's side.
//
// All processes of a recording write to one channel, which takes the place of the first thread block. A block
// is announced before the program has its address, and its release before the allocator has it back. So the
// order of the events is the order of what happened, whichever threads did it.
// Nothing is dropped: a writer waits for room, unless tare has died or stands still for long.
#pragma once

#include "wire/bell.h"
#include "wire/heap_sampling.h"
#include "wire/pool.h"
#include "wire/ring.h"

enum heap_mode { HEAP_OFF, HEAP_SAMPLED, HEAP_EXACT };

// In a thread's block.
struct heap_thread {
	uint32_t nested; // a sampled call is under way, so this many more calls all go to the handler
	uint32_t stays;  // on scratch, for want of a block
	uint64_t inner_start, inner_end; // what the last of those gave
	uint64_t random;
	uint64_t stack_top, stack_low; // 0 if unknown; all that lies between the two is mapped
	uint64_t countdowns[STRATA];
	struct stratum strata[STRATA];
};

enum {
	GRANULE_BITS = 5,
	GRANULES = 1 << 20,
	BUCKET_GRANULES = 32,
	BUCKET_SLOTS = 8,
	ALWAYS_TELL = 0xff,
};

// A process's own, so a fork copies it: the sampled blocks that are live. Neighbours in the heap are
// neighbours here, which spares the cache.
struct heap_annex {
	uint8_t counts[GRANULES]; // the trampoline passes a `free` that finds 0. ALWAYS_TELL never falls
				  // again.
	uint64_t addresses[GRANULES / BUCKET_GRANULES][BUCKET_SLOTS];
	uint32_t live;
	uint32_t has_mappings;
	uint32_t told_by; // the last space that has sent a stack
};

static inline uint32_t granule_of(uint64_t address)
{
	return (address >> GRANULE_BITS) % GRANULES;
}

enum heap_event_kind {
	HEAP_ALLOCATED,
	HEAP_FREED,
	HEAP_MOVING, // freed, unless the thread's next word of it is:
	HEAP_KEPT,
	HEAP_MAPPED,
	HEAP_REMAPPED,
	HEAP_UNMAPPED,
};

struct heap_event {
	uint8_t kind, marks;
	uint16_t stack; // an index plus one, or 0
	uint32_t space;
	uint64_t ticks;
	uint64_t address, size;
	union {
		uint64_t distance;    // see struct heap_verdict
		uint64_t old_address; // of HEAP_REMAPPED
	};
	uint64_t old_size;
	uint32_t thread; // the index of its block
};

_Static_assert(sizeof(struct heap_event) == 56, "writers must not share a cache line");

enum { OVERDRAFT_A_STEP = 1 << 17 }; // ticks: distances double in about a millisecond

enum {
	DEEPEST_HEAP_STACK = 1 << 20,
	HEAP_EVENTS = 1 << 15,
	HEAP_STACKS = 6 * 64,
	HEAP_STACK_BYTES = (32 << 10) - 128
};

// A thread as it entered the allocator.
struct heap_stack {
	_Alignas(128) uint32_t space; // 0 while it is free
	int32_t tid;
	// What tare is to read while the thread waits: see collect/heap/inspector.h.
	uint64_t wanted_depth; // bytes of its stack, in place of those here
	uint8_t wants_frames, wants_mappings;
	uint64_t rip, rsp, rbx, rbp, r12, r13, r14, r15;
	uint64_t size;
	uint8_t bytes[HEAP_STACK_BYTES];
};

struct heap_channel {
	struct bell doorbell, progress; // for tare, and for writers
	uint32_t needs_reading;
	uint32_t is_abandoned;  // a writer has given up waiting, so nothing more is told
	uint64_t granted_ticks; // sampling thins out as far as it has spent more

	_Alignas(64) uint64_t spent_ticks; // but for what was not sampling's fault, such as being preempted
	uint64_t lost_ticks;               // in all
	_Alignas(64) _Atomic uint64_t stacks_taken[POOL_WORDS(HEAP_STACKS)];
	uint64_t stacks_waiting[HEAP_STACKS / 64]; // for an inspection
	RING_OF(struct heap_event, HEAP_EVENTS) events;
	struct heap_stack stacks[HEAP_STACKS];
};
