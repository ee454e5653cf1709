// arguments.h: the handlers that count calls by their arguments. See wire/arguments.h.
#pragma once

#include "target/agent/intercept.h"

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
	return (struct peeker){ (uintptr_t)&call->return_address & -PAGE };
}

uint64_t peek(struct peeker *peeker, uint64_t address, unsigned size);
// NULL if it is new, and its subject or the table has too many rows for its kind.
struct argument_row *argument_row_for(struct argument_key *key);

static inline void add_to(uint64_t *sum, uint64_t amount)
{
	if (amount)
		__atomic_add_fetch(sum, amount, __ATOMIC_RELAXED);
}

static inline void count_call(struct argument_row *row, const struct peeker *peeker)
{
	add_to(row ? &row->calls : &shared_arguments->lost, 1);
	if (row)
		add_to(&row->checks, peeker->checks);
}

void count_argument(struct call *call);

// shapes.c
// Cuts the words to copy down to those that the stack has. False if the call cannot be measured.
bool shape_fit_words(const struct call *call, unsigned *words);
bool shape_before(struct call *call);
void shape_after(struct call *call, uint64_t result);

#pragma GCC visibility pop
