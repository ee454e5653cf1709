// slow_calls.h: judges every call of the functions that the user has named, and keeps the slowest.
//
// The agent judges the calls that it times. Any other is judged from outside: if a thread's count of a
// function stands still while the function is on its stack, that is all one call. Counts are cheap to read,
// so they are polled often, and only a standstill has tare ask what the thread is doing.
#pragma once

#include "collect/probes/accounts.h"
#include "collect/probes/latency.h"
#include "collect/probes/slowest.h"
#include "collect/session.h"

struct slow_calls {
	struct session *session;
	struct slowest slowest;
	struct latency latency;
	struct timer poll;   // of the counts
	double may_ask_from; // on the run's clock: what a thread is doing whose count stands still
	struct map callers;  // by tid
	struct map reaches;  // by function
};

void slow_calls_init(struct slow_calls *slow, struct session *session);
void drop_slow_calls(struct slow_calls *slow);

void slow_calls_add_sample(struct slow_calls *slow, const struct sample *sample,
			   const struct call_stack *stack);
void slow_calls_add_look(struct slow_calls *slow, const struct look *look);
// Takes what a thread has left in its block, which is used until a call that is the `last`.
void slow_calls_read(struct slow_calls *slow, const struct account_copy *copy, struct thread *thread,
		     bool last);
// After reading all: judges the calls whose samples have come in by now, or if it is the `last` time all.
void slow_calls_judge(struct slow_calls *slow, bool last);
void slow_calls_write(struct slow_calls *slow);
