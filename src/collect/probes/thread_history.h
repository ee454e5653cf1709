// thread_history.h: what one thread has lately done, so that a call can be explained once it has turned out
// to be slow.
//
// The older a moment, the more it has been merged with its neighbours, so a call of any length has some.
#pragma once

#include "base/vec.h"
#include "collect/look.h"
#include "profile/profile.h"

struct moment {
	double start, end, seconds;
	int64_t stack; // its row, or 0
};

typedef VEC(struct moment) moments_t;

// Zero-initialised it is empty.
struct thread_history {
	moments_t sampled, blocked, ready, on_cpu;
	moments_t stalled; // waits that were looked for because a count stood still
	bool is_blocked;
	uint64_t random;
};

// A function's call, on the run's clock.
struct call_span {
	int64_t function;
	double start, end;
};

struct call_part {
	const char *state; // running, blocked or ready
	int64_t stack;     // or 0
	double seconds;
};

typedef VEC(struct call_part) call_parts_t;

void thread_history_add_sample(struct thread_history *history, double time, double period, int64_t stack);
void thread_history_add_look(struct thread_history *history, const struct look *look);
void thread_history_add_stall(struct thread_history *history, double time, double seconds, int64_t stack);
void drop_thread_history(struct thread_history *history);

bool stack_row_holds(struct profile *profile, int64_t stack, int64_t function);
// For a call that is known to have begun by the span's start, and no other until its end: when it was last
// seen under way, and first seen to be over. False if it was never seen.
bool thread_history_find_end(const struct thread_history *history, struct profile *profile,
			     struct call_span span, double *low, double *high);
// Where its time went, the most first. Sets `*callers` to the stack that ends in the function, if any was
// seen.
call_parts_t thread_history_explain(const struct thread_history *history, struct profile *profile,
				    struct call_span span, int64_t *callers);
