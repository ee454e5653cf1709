// board.h: what tare and all the agents of a recording share: settings, mailboxes and the list of blocks.
//
// An agent has no descriptor to write to, so it posts a request in a mailbox, rings the doorbell (a futex)
// and sleeps on the mailbox. It gives up if tare dies, or is stopped for long without taking the request.
#pragma once

#include <linux/futex.h>

#include "wire/agent.h"

#define BOARD_AT AGENT_STATE_AT // in the shared file
#define BLOCKS_AT (BOARD_AT + BOARD_SIZE)

enum { BOARD_SIZE = 0x10000, MAILBOXES = 256, NS_PER_TICK_BITS = 16 };

enum mailbox_state { MAILBOX_FREE, MAILBOX_CLAIMED, MAILBOX_POSTED, MAILBOX_TAKEN, MAILBOX_ANSWERED };

enum request {
	REQUEST_START,    // a new program. (agent's address)
	REQUEST_FORKED,   // a copy of `space`. (agent's address)
	REQUEST_LOADED,   // the loader has mapped a library, or an order was carried out. (its result)
	REQUEST_UNLOAD,   // the loader is about to unmap (address, size)
	REQUEST_WRITABLE, // the program is about to make code writable (address, size)
	REQUEST_EXEC,     // (path, folder descriptor)
	REQUEST_EXEC_FAILED,
	REQUEST_EXIT,
	REQUEST_RETIRE,  // the program is about to use gs itself
	REQUEST_SANDBOX, // it is about to filter its system calls
};

enum answer {
	ANSWER_DONE,
	ANSWER_MAP,     // map code pages at (address, size), and ask REQUEST_LOADED
	ANSWER_UNMAP,   // (address, size)
	ANSWER_TRACING, // tare waits for the exec, and must hear if it fails
};

struct mailbox {
	_Alignas(64) uint32_t state;
	uint32_t kind; // the request, then the answer
	uint32_t space;
	int32_t pid, tid;
	uint64_t arguments[2];
};

struct board {
	uint32_t owner; // a robust futex: the kernel marks it when tare dies
	uint32_t doorbell;
	uint64_t token;
	uint32_t stubs_ready;
	uint32_t block_limit;    // no block from this one on has been used
	uint64_t initial_credit; // for a new thread

	_Alignas(64) uint64_t ns_per_tick; // fixed-point: see NS_PER_TICK_BITS
	int64_t inner_ticks;               // of a timed call's cost, the part between its two clock readings
	int64_t outer_ticks;               // and the rest

	struct mailbox mailboxes[MAILBOXES];
	uint8_t block_taken[MOST_BLOCKS];
};

_Static_assert(sizeof(struct board) <= BOARD_SIZE, "the board fits");

static inline int board_is_attended(const struct board *board)
{
	return (__atomic_load_n(&board->owner, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK) != 0;
}
