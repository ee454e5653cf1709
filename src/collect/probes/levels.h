// levels.h: one address space's probes under the budget: books what they have cost, asks the controller what
// they may do next, and sees to it.
#pragma once

#include "collect/probes/admission.h"

struct level_change {
	pid_t pid;
	struct module *module;
	const struct symbol *symbol;
	double time;
	const char *level;
	int stride; // of a thinned one; else 0
};

enum { MOST_LEVEL_CHANGES = 20000 };

struct level_log {
	VEC(struct level_change) unwritten;
	size_t count; // also of those past the limit
};

// Start it with levels_init().
struct levels {
	struct states states;
	struct accounts accounts;
	struct windows windows;
	struct admission admission;
	double cpu_s;              // of the process, when it was last read
	double sampled_s, samples; // that found it in tare's code
	bool is_busy;              // in the last beat
	bool has_ended;

	// Private.
	double read_at, running, waste_rate, recent_cpu_s;
	struct usage used, felt; // by all threads; by the command
	struct range booked;
	uint32_t missed_forks;
	double missed_fork_at;
};

// The windows' first fields, but for `accounts`.
void levels_init(struct levels *levels, struct space *space, struct windows windows);
void levels_inherit(struct levels *child, const struct levels *parent);
// For a forked child whose parent's levels are gone: takes out the probes that it has.
void levels_start_over(struct levels *levels);
// Reads the threads' blocks, and books the cost. `share` is how much of a delay to this process delays the
// command.
void levels_read(struct levels *levels, double share);
// `heat` is as for admission_run().
void levels_decide(struct levels *levels, struct allowance allowance, const struct heat *heat,
		   struct level_log *log);
// Whether children that tare does not follow are paying for its probes, so that a decision cannot wait.
bool levels_has_unfollowed_forks(const struct levels *levels);
// What a thread may do before the next beat.
struct credit levels_credit(const struct probe_costs *costs, struct allowance allowance);
// Takes the probes in a range out: see states_withdraw().
void levels_withdraw(struct levels *levels, struct address_range range, const char *reason);
void levels_unload(struct levels *levels, const struct placement *placement);
void levels_end(struct levels *levels, uint64_t end_ticks, bool is_gone);
void drop_levels(struct levels *levels);
