// accounts.h: the threads of one address space: which functions each has called, and what that has cost it.
//
// An account reads a thread's block. Once ended it is settled, and belongs to whoever takes it from `ended`.
#pragma once

#include "collect/probes/costs.h"
#include "collect/probes/states.h"

// One function in one thread's block.
struct account_entry {
	struct probe_state *state;
	uint64_t counted;

	// As accounts_settle() left them.
	struct range calls; // but for `low`, NAN if only a lower bound is known
	bool is_exact, is_timed;
};

typedef VEC(struct account_entry) account_entries_t;

struct account {
	struct thread_block *block;
	uint32_t index;
	pid_t pid, tid;
	uint64_t start_ticks, end_ticks; // the second once it has ended
	bool has_exited;                 // by itself, and left its last words in the block
	bool is_free;                    // no thread uses the block any more
	char name[16];
	account_entries_t entries;
	void *rows; // rows.c's

	// Private.
	struct map listed_slots;
	uint32_t listed, estimated_listed; // how far it has read the block's and the space's lists
	uint64_t timed, slow_ticks, slow_timed, idle_returns;
};

typedef VEC(struct account *) account_list_t;

// An entry, with what may be looked at without the lock.
struct entry_copy {
	struct account_entry entry;
	uint32_t slot;
	struct module *module;
	const struct symbol *symbol;
	uint64_t address; // in the process
	bool is_counted;  // its every call has been
};

struct account_copy {
	struct account *account;
	VEC(struct entry_copy) entries;
};

struct accounts {
	struct states *states;
	account_list_t running, ended;
	bool has_missed_loads;
	uint64_t idle_point; // where time was lately wasted: see struct thread_block
};

// What probes have cost, in seconds.
struct usage {
	double counting; // in a tight loop
	double timing;   // likewise
	double slow;     // what the agent has found on top
	double timed;    // calls
	double wasted;   // of `counting`: at return points, by calls that they are not there for
};

uint64_t cell_calls(const struct cell *cell);
void usage_add(struct usage *sum, struct usage more, double share);

void accounts_add(struct accounts *accounts, struct thread_block *block, uint32_t index);
// Adds to the states' `beat_calls`, ends the accounts of threads that have, and gives the costs since the
// last call: of all threads, and of the one that paid most.
void accounts_read(struct accounts *accounts, const struct probe_costs *costs, double seconds_per_tick,
		   struct usage *all, struct usage *most);
// On all threads so far.
uint64_t accounts_calls(const struct accounts *accounts, const struct probe_state *state);
// Whether any thread seems to be within a timed call of it.
bool accounts_is_active(const struct accounts *accounts, const struct probe_state *state);
void accounts_grant(struct accounts *accounts, struct credit more);
// Fills in the entries' calls. `cpu_s` is the process's.
void accounts_settle(struct accounts *accounts, struct account *account, double cpu_s);
// Settles and ends them all, once they have been read for the last time.
void accounts_end(struct accounts *accounts, uint64_t end_ticks, double cpu_s, bool is_gone);
void account_free(struct account *account);
