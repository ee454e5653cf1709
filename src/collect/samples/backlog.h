// backlog.h: holds a process's samples back for a while, since a JIT compiler names code after it first runs.
// Zero-initialised it is empty.
#pragma once

#include "collect/samples/stack_tally.h"
#include "unwind/code_map.h"

struct backlog {
	held_samples_t held;
};

// Keeps a copy if the stack has unnamed code, or an earlier one is still held. Else the caller tallies it.
bool backlog_keep(struct backlog *backlog, const struct thread *thread, const struct sample *sample,
		  const struct call_stack *stack);
bool backlog_is_full(const struct backlog *backlog);
// Tallies, in order, the samples that have their names now or have waited long enough by `now`.
void backlog_settle(struct backlog *backlog, struct code_map *map, struct stack_tally *tally, double now);
void drop_backlog(struct backlog *backlog);
