// blocked_time.h: shares out one thread's blocked time among its waits, from looks at uneven times. Pure.
//
// Between two looks that find the thread in one wait, the time is certain. The scheduler's clocks say how
// much more it was blocked: in the ends of those waits, and in others that fell between looks. That is shared
// out in proportion to the gaps around each observation, but never beyond what so few observations could
// stand for.
#pragma once

#include "base/vec.h"
#include "launch/scheduler_clocks.h"

struct wait;

struct wait_share {
	struct wait *wait;
	int observations;
	double certain_s;
	double estimated_s, variance; // until it is settled, before scaling
};

typedef VEC(struct wait_share) wait_shares_t;

// Start with the first two fields the same.
struct blocked_time {
	struct scheduler_clocks first, last;
	struct wait *current; // at the last look; may be NULL
	double found_at;      // in that one

	// Private.
	double gap_before;
	wait_shares_t shares;
	double weights, squares;       // of all observations
	double certain_s, estimated_s; // so far
};

// A look finds the thread still in its current wait.
void blocked_time_continue(struct blocked_time *time, double now);
// Or else in a new one, or in none.
void blocked_time_observe(struct blocked_time *time, struct scheduler_clocks clocks, struct wait *wait);
// The thread has ended, and took its clocks with it.
void blocked_time_end(struct blocked_time *time, double end, double on_cpu_s);
// By the clocks, up to the last look.
double blocked_time_total(const struct blocked_time *time);
// What is new since the last call. The caller frees it.
wait_shares_t blocked_time_settle(struct blocked_time *time);
void drop_blocked_time(struct blocked_time *time);
