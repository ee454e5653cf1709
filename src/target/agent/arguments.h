// arguments.h: the handlers that count calls by their arguments. See wire/arguments.h.
#pragma once

#include "target/agent/call.h"

#pragma GCC visibility push(hidden)

#define shared_arguments (&shared_board->arguments)

// Reads through the program's pointers without a fault.
struct peeker {
	uint64_t known_page; // that can be read
	uint32_t checks;
	bool has_failed; // then what was read is 0
};

static inline struct peeker peeker_for(const struct call *call)
{
	return (struct peeker){ (uintptr_t)&call->return_address & -PAGE_SIZE };
}

uint64_t peek(struct peeker *peeker, uint64_t address, unsigned size);
// NULL if it is new, and its subject or the table has too many rows for its kind.
struct argument_row *argument_row_for(struct argument_key *key);

static inline void add_to(uint64_t *sum, uint64_t amount)
{
	if (amount)
		__atomic_add_fetch(sum, amount, __ATOMIC_RELAXED);
}

void count_argument(struct call *call);

// pace.c
typedef THREAD_LOCAL struct pace pace_t;

static inline pace_t *own_pace(uint32_t number)
{
	return &this_thread()->paces[number];
}

// Whether a call that has come to the handler is one of a gap.
static inline bool pace_lets_pass(pace_t *pace)
{
	if (pace->left <= 0)
		return false;
	pace->left--;
	pace->passes++;
	return true;
}

// Adds a call to its row, which may be NULL.
void count_call(struct argument_row *row, uint32_t weight, uint64_t cost_ns);
// The same for one that ends a gap, if only an empty one. Begins the next, and gives the call's weight.
uint32_t count_paced_call(struct argument_row *row, uint32_t number, uint64_t cost_ns);

// shapes.c
// Cuts the words to copy down to those that the stack has. False if the call cannot be measured.
bool shape_fit_words(const struct call *call, unsigned *words);
bool shape_before(struct call *call);
void shape_after(struct call *call, uint64_t result);

#pragma GCC visibility pop
