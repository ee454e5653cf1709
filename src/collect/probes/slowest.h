// slowest.h: each function's slowest calls so far, and their rows.
#pragma once

#include "collect/probes/thread_history.h"
#include "follow/tasks.h"

struct slow_call {
	struct call_span span;
	double low_s, high_s; // of its length
	const struct thread *thread;
	int64_t callers; // the stack that ends in the function, or 0
	bool is_timed, is_unfinished;
};

// Start with { profile }.
struct slowest {
	struct profile *profile;
	struct map by_function;
};

// What a call must exceed to be kept.
double slowest_bar(const struct slowest *slowest, int64_t function);
// Keeps it if it does, unless it has been kept already.
void slowest_offer(struct slowest *slowest, const struct slow_call *call,
		   const struct thread_history *history);
void drop_slowest(struct slowest *slowest);
