// budget.h: the ledger of time that measuring has added to the program. Pure: numbers in, numbers out.
//
// Each source charges, beat by beat, what it cost the thread that it affected most. The sum therefore bounds
// what any one thread has lost. Times are on the run's clock less start-up.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum cost { COST_PROBES, COST_SAMPLES, COST_COUNTERS, COST_SDE, COST_DEVICES, COST_TARE, COST_KINDS };

extern const char *const cost_names[COST_KINDS];

#define BUDGET_GRACE_S 0.010

enum { BUDGET_INTERVALS = 256 };

struct cost_interval {
	double start, end, added[COST_KINDS];
};

struct budget {
	double share; // of the unprofiled time; INFINITY if lifted
	double cap;   // seconds in all; INFINITY if there is none
	double elapsed, added;
	double rates[COST_KINDS]; // seconds a second, over the last few beats
	double charged[COST_KINDS];

	// Cost over time. When it is full, neighbours merge.
	struct cost_interval history[BUDGET_INTERVALS];
	size_t interval_count;
	double interval_length;
};

void budget_init(struct budget *budget, double share, double cap);
void budget_charge(struct budget *budget, enum cost kind, double seconds);
// Books the beat's charges. `elapsed` is without start-up, and `now` with it.
void budget_close_beat(struct budget *budget, double elapsed, double now);

bool budget_is_limited(const struct budget *budget);
// Seconds that could still be added at once. Negative if overdrawn.
double budget_reserve(const struct budget *budget);
// Seconds a second that all sources together may add from here on; INFINITY if unlimited.
double budget_allowance(const struct budget *budget);
// The same, less what the other kinds have lately cost.
double budget_allowance_for(const struct budget *budget, enum cost kind);
