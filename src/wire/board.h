// board.h: what tare and all the agents of a recording share: settings, mailboxes and the list of blocks.
//
// An agent has no descriptor to write to, so it posts a request in a mailbox, rings the doorbell
// and sleeps on the mailbox. It gives up if tare dies, or is stopped for long without taking the request.
#pragma once

#include <linux/limits.h>

#include "wire/agent.h"
#include "wire/arguments.h"
#include "wire/bell.h"
#include "wire/handshake.h"

#define BOARD_AT AGENT_STATE_AT // in the shared file
#define BLOCKS_AT (BOARD_AT + BOARD_SIZE)

enum { BOARD_SIZE = 0x280000, MAILBOXES = 256, MISS_BUCKETS = 1024, NS_PER_TICK_BITS = 16 };

enum mailbox_state { MAILBOX_FREE, MAILBOX_CLAIMED, MAILBOX_POSTED, MAILBOX_TAKEN, MAILBOX_ANSWERED };

enum request {
	REQUEST_START,    // a new program. (agent's address, its thread's block, the ticks now or 0)
	REQUEST_FORKED,   // a copy of `space`. (agent's address; if unfollowed, the space that it left)
	REQUEST_OPENED,   // the loader has opened a library that may have a substitute. (descriptor)
	REQUEST_LOADED,   // the loader has mapped code: (address, offset, descriptor), or zeros if unknown
	REQUEST_UNLOAD,   // the loader is about to unmap (address, size)
	REQUEST_WRITABLE, // the program is about to make code writable (address, size)
	REQUEST_REPLACED, // it has put other pages in the place of code (address, size)
	REQUEST_RETURN_POINT, // (address, slot of the function that will return there)
	REQUEST_EXEC,         // (path, folder descriptor, agent's address)
	REQUEST_EXEC_FAILED,
	REQUEST_EXIT,     // (status)
	REQUEST_RETIRE,   // the program is about to use gs itself
	REQUEST_DEBUGGED, // another tracer is about to come
	REQUEST_CLOSING,  // tare may be unable to stop all that runs its code from here on. (if for sharing
			  // it)
	REQUEST_LEAVE,    // it is about to fork, and `should_leave`. (where it would go on)
	REQUEST_SANDBOX,  // it is about to filter its system calls
	REQUEST_DISPATCH, // it is about to turn Syscall User Dispatch on
	REQUEST_NO_CLOCK, // it is about to make rdtsc fault
};

enum answer {
	ANSWER_DONE,
	ANSWER_UNMAP,   // (address, size)
	ANSWER_TRACING, // tare waits for the exec, and must hear if it fails
	ANSWER_LEAVE,   // every patch is out
	ANSWER_SUBSTITUTE,
};

struct mailbox {
	_Alignas(64) uint32_t state;
	uint32_t kind; // the request, then the answer
	uint32_t space;
	int32_t pid, tid;
	uint64_t arguments[3];
};

// What happened without a word to tare, for want of budget.
struct misses {
	uint32_t forks, loads;
};

struct board {
	struct shared_header header;
	struct bell doorbell;
	uint32_t block_limit; // no block from this one on has been used
	uint32_t may_ask;     // the budget has room to follow a fork, an exec or a library
	uint32_t may_follow;  // a fork or an exec, even if it has not
	uint32_t heap_mode;   // see heap.h
	uint32_t may_refine;  // and to ask for a return point
	uint32_t
		pools_threads; // so many come and go that each is to move into an ended one's block if it can
	uint32_t hooks_stay;   // when the recording ends, so they may hide changes to the process
	uint32_t is_preparing; // probes are going into running processes, and are all to begin at once
	char always_asked[16]; // programs of this name are followed even if it has not
	char substituted[16];
	struct credit initial_credit; // for a new thread

	_Alignas(64) uint64_t ns_per_tick; // fixed-point: see NS_PER_TICK_BITS
	int64_t inner_ticks;               // of a timed call's cost, the part between its two clock readings
	int64_t outer_ticks;               // and the rest
	int64_t slow_ticks;                // a shorter call is never kept as a slow one; 0 if none is

	_Alignas(64) uint32_t alarm; // a thread has used up its credit
	uint32_t missed_execs;
	uint64_t lost_ticks;                // that threads spent on requests, and on getting blocks
	uint64_t refining_ticks;            // but for these, on return points
	struct misses misses[MISS_BUCKETS]; // by space

	struct mailbox mailboxes[MAILBOXES];
	uint8_t block_taken[MOST_BLOCKS];
	char substitute[PATH_MAX];       // for libraries whose names start as `substituted` does
	struct argument_table arguments; // untouched, and so free, unless they are asked for
};

_Static_assert(BLOCK_SIZE / sizeof(struct heap_channel) == 1, "the heap's channel fits");
_Static_assert(BOARD_SIZE / sizeof(struct board) == 1, "the board fits");
