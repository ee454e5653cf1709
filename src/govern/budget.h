// budget.h: the one ledger of the time that tare has added to the command, and what may still be added.
//
// It reads no clock: `now` is seconds since tare started. Any thread may call any function.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "govern/range.h"

enum cost {
	COST_START,     // until the program is let go
	COST_FOLLOWING, // its forks, execs, threads and modules
	COST_PROBES,
	COST_SAMPLES,
	COST_COUNTERS,
	COST_SDE,
	COST_DEVICES,
	COST_HEAP,
	COST_ARGUMENTS,
	COST_PARALLEL,
	COST_TARE, // tare's own CPU time, where no core is idle
	COST_KINDS
};

extern const char *const cost_names[COST_KINDS];

#define BUDGET_GRACE_S 0.020 // on top of the share, once

enum { BUDGET_INTERVALS = 256 };

struct cost_interval {
	double start, end, added[COST_KINDS];
};

// How the program uses the machine, which decides what a delay to one thread does to the whole.
struct concurrency {
	double busy;       // threads that run at once; at least 1
	bool is_coupled;   // they wait for each other, as at barriers
	double saturation; // the share of tare's own CPU time that the program would have used
};

struct balance {
	struct range added;
	double spent[COST_KINDS];
	double rates[COST_KINDS]; // seconds a second, lately
	struct concurrency concurrency;
};

struct cost_history {
	struct cost_interval intervals[BUDGET_INTERVALS]; // when it is full, neighbours merge
	size_t count;
	double length;
};

struct budget {
	double share;     // of the time that the command takes alone; INFINITY if lifted
	double cap;       // seconds in all; INFINITY if there is none
	bool follows_all; // as the user has asked, so the cost of that is not made up for by measuring less

	// Private.
	pthread_mutex_t lock;
	struct balance balance;
	double unfiled[COST_KINDS], filed_until;
	struct cost_history history;
};

void budget_init(struct budget *budget, double share, double cap);

// Books a delay of the whole command. A negative one corrects what was booked before.
void budget_charge(struct budget *budget, enum cost kind, struct range seconds);
// Books delays that each held up `threads` threads, while any others ran on.
void budget_charge_threads(struct budget *budget, enum cost kind, struct range seconds, int threads);
// Files the charges since the last call in the history and the rates.
void budget_close_beat(struct budget *budget, double now, struct concurrency concurrency);

struct balance budget_balance(struct budget *budget);
void budget_history(struct budget *budget, struct cost_history *history);

bool budget_is_limited(const struct budget *budget);
// Whether there is a cap, and nothing more may be added.
bool budget_is_spent(struct budget *budget);
// Seconds that could be added at once. Negative if overdrawn.
double budget_reserve(struct budget *budget, double now);
// The part of that which counts and timings may use up in a moment.
double budget_burst(struct budget *budget, double now);
// A cost as it is to be planned with: a cap is booked at the top of the interval.
struct range budget_price(const struct budget *budget, struct range cost);
// Seconds a second that all sources together may add from here on; INFINITY if unlimited.
double budget_allowance(struct budget *budget, double now);
// The same, less what the other kinds have lately cost.
double budget_allowance_for(struct budget *budget, enum cost kind, double now);
// How long to wait before repeating a chore that took tare so much CPU time. 0 where it has a core to itself.
double budget_rest_after(struct budget *budget, double own_cpu_s, double now);
// Whether there is room for a stop that lets one more kind of call be timed. `spent` has gone on those.
bool budget_may_refine(struct budget *budget, double now, double spent);
// Whether there is room to follow one more process, thread or library from its start.
bool budget_may_follow(struct budget *budget, double now);
