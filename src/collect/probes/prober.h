// prober.h: the state of the probes source, which the files of this folder share.
//
//   follow.c    answers the agents: exec, fork, exit        loading.c   places probes in a process's modules
//   spaces.c    an address space's life                     accounts.c  reads the threads' blocks
//   levels.c    applies the controller's decisions          windows.c   switches windowed probes in and out
//   attach.c    enters and leaves a running process
//   rows.c      writes the profile                          locate.c    answers other sources
#pragma once

#include "collect/probes/board.h"
#include "collect/probes/control.h"
#include "collect/probes/costs.h"
#include "collect/probes/estimate.h"
#include "collect/probes/pace.h"
#include "collect/probes/phases.h"
#include "collect/probes/selection.h"
#include "collect/probes/timings.h"
#include "collect/session.h"
#include "patch/placement.h"

// A module's plan, which all processes share.
struct planned_module {
	struct module *module;
	struct plan plan;
	bool placed; // at least once
};

// Trampolines at one address, which a fork shares.
struct shared_area {
	struct area area;
	unsigned owners;
};

// A module in one address space. When it is loaded again it gets its old slots back.
struct placement {
	struct planned_module *planned;
	struct shared_area *shared;
	size_t windows_written;
	bool loaded;
};

// A probe in one address space, from its first call on.
struct probe_state {
	uint32_t slot, placement, probe;
	struct demand demand;
	uint64_t beat_calls, beat_peak; // on all threads, and on the busiest
	double last_rate;               // on all threads, in the last beat or window
	double count_cost;              // see count_cost_of()
	double concentration;           // the busiest thread's share of the calls
	const char *logged_level;
	uint8_t logged_stride;

	bool altered;    // its patches are not as they were placed
	bool entry_gone; // only its window site is left, which cannot time
	bool in_cycle, inexact;
	const char *stopped; // why it is gone for good, or NULL
	struct toggle toggle;
	struct call_estimate estimate;
	double switched_in;       // when the open window began for it; 0 if it is out
	uint64_t calls_at_change; // when its space's window last opened or closed
	uint32_t watched_until;   // the last change of the window at which it was a bystander
	struct bystander bystander;

	uint64_t calls_of_ended;           // threads
	double missed_given, margin_given; // to those
};

// One function in one thread's block.
struct ledger_entry {
	struct probe_state *state;
	uint64_t calls, timed;
	int64_t row;
	uint64_t written_calls;
	bool under_way; // when it was last written
};

// A thread's block, and what tare has read from it.
struct account {
	uint32_t index;
	struct thread_block *block;
	struct space *space;
	struct thread *thread;
	double started;
	VEC(struct ledger_entry) entries;
	uint8_t has_entry[MOST_SLOTS / 8];
	uint32_t listed, estimated_listed; // how far it has read the block's and the space's lists
	uint64_t timed;
	double read_at;
	double cost; // since the last beat
};

struct window_cycle {
	VEC(struct probe_state *) members;
	double duty;
	double allowance; // seconds a second, for all the space's probes
	bool open;
	uint32_t changes;
	double changed; // when it last opened or closed, on the program's clock
	double closed;
	double length; // of the last window
	double waited; // for a core, by the process's first thread, up to the last window
	double jitter; // of the current gap
};

// A module that waits for its area to be mapped.
struct pending_module {
	struct planned_module *planned;
	uint64_t bias;
	int attempts;
};

// An address space with an agent in it: from an exec or a fork to an exec or an exit.
struct space {
	uint32_t id;
	struct process *process;
	pid_t inner_pid;        // as the process knows itself
	struct space *previous; // of the same process, while it is remembered
	int memory;             // /proc/PID/mem; -1 once it has ended
	struct frozen frozen;   // see space_held()
	uint64_t agent;
	double started;         // on the run's clock
	uint64_t leaving_ticks; // when it said that it would exit or exec
	bool announced, retired, armed;

	VEC(struct placement) placements;
	VEC(struct address_range) examined; // executable mappings, placed or passed over
	struct pending_module pending;
	VEC(struct probe_state *) by_slot; // its count is the number of slots
	VEC(struct probe_state *) states;
	// Every account lists these: a window site never calls the agent, and missed calls need a thread to
	// go to.
	VEC(struct probe_state *) estimated;
	VEC(struct account *) accounts;
	VEC(uint8_t) strides;
	VEC(uint64_t) stub_returns;
	struct window_cycle cycle;
	struct pace_model pace;
	struct phase_watch phases;
	double observer_cost;
	double cost; // to each of its threads, since the last beat
};

struct prober {
	struct session *session;
	bool working;
	struct selection selection;
	struct agent_image agent;
	struct board_host host;
	struct probe_costs costs;
	struct tick_clock ticks;
	struct map plans; // by struct module

	VEC(struct space *) spaces;
	VEC(struct space *) ended_spaces; // the last few, for samples and forks that arrive late
	struct map spaces_by_id, spaces_by_pid;
	uint32_t space_count;
	struct map traced;   // by tid: 1 if its exec has failed
	struct map injected; // by pid: the path of a program whose agent has yet to report
	strings_t unprobed;  // files that some process ran without probes
	struct account *accounts[MOST_BLOCKS];

	struct timer window_timer;
	uint64_t random;
	double write_cost; // to tare, of switching one probe
	double beat_cost;  // to tare
	double last_beat, last_decision;
	double ended_peak_cost, ended_cost; // of threads that ended since the last beat
	size_t stat_rows, level_rows;
	struct map pooled_rows; // by function id
};

// The run's clock, stopped while the program waits for tare.
static inline double program_time(const struct prober *prober)
{
	return session_time(prober->session) - prober->session->startup_s;
}

static inline struct placement *placement_of(const struct space *space, const struct probe_state *state)
{
	return &space->placements.items[state->placement];
}

static inline const struct probe *probe_of(const struct space *space, const struct probe_state *state)
{
	return &placement_of(space, state)->planned->plan.probes.items[state->probe];
}

static inline int64_t function_id_of(const struct space *space, const struct probe_state *state)
{
	return module_function_id(placement_of(space, state)->planned->module,
				  probe_of(space, state)->symbol);
}

#define STATE_ADDRESS(space, field) ((space)->agent + AGENT_STATE_AT + offsetof(struct agent_state, field))

// source.c. See board_open() for `file`.
struct error *open_board(struct prober *prober, const char *file);

// attach.c
struct error *attach_agent(struct prober *prober, pid_t pid);
// Places the probes that --delay has held back. If the process cannot be stopped now, it stays unarmed.
void arm_space(struct space *space);
// False, and nothing changed, if the process cannot be stopped.
bool detach_agent(struct prober *prober, struct space *space);

// follow.c
enum answer follow_request(void *context, struct letter *letter);
void follow_trace_event(void *context, pid_t tid, int status);
struct error *follow_exec(struct prober *prober, pid_t tid);
// The thread with these ids in the space's PID namespace, announced if it is new.
struct thread *follow_thread(struct prober *prober, struct space *space, pid_t pid, pid_t tid, double time);

// spaces.c
// NULL if `pid` is not the process whose agent is at `agent`, as from within another PID namespace.
struct space *space_create(struct prober *prober, pid_t pid, pid_t inner_pid, uint64_t agent);
void space_copy_from_parent(struct space *child, const struct space *parent);
// Stops its threads when first asked. They stand still until drop_frozen(&space->frozen).
const struct frozen *space_held(struct space *space);
bool space_is_gone(const struct space *space);
void space_end(struct prober *prober, struct space *space);
void space_free(struct prober *prober, struct space *space);
// NULL if no placement has the slot.
struct probe_state *space_state(const struct prober *prober, struct space *space, uint32_t slot);
void release_area(struct shared_area *shared);

// loading.c. Each fills in the letter's answer.
enum answer load_new_modules(struct prober *prober, struct space *space, struct letter *letter);
enum answer unload_modules(struct prober *prober, struct space *space, struct letter *letter);
// Does the slow part of loading, before a running process is stopped.
void preplan_modules(struct prober *prober, pid_t pid, const struct mappings *mappings);
// Takes the probes in a range of addresses out for good.
void withdraw_probes(struct prober *prober, struct space *space, struct address_range range,
		     const char *reason);
// Leaves the process's gs register to it.
void retire_space(struct prober *prober, struct space *space);

// accounts.c
void accounts_discover(struct prober *prober);
void account_read(struct prober *prober, struct account *account);
void account_end(struct prober *prober, struct account *account, bool block_is_free);
// Those of a child of vfork, which lie in its parent's space.
void accounts_end_process(struct prober *prober, pid_t pid);
// Reads the names of the running threads.
void accounts_describe(struct prober *prober, const struct space *space);
// On all threads so far.
uint64_t calls_counted(const struct space *space, const struct probe_state *state);

// levels.c
void levels_start(struct prober *prober);
void levels_beat(struct prober *prober);

// windows.c
// False if the probe has no site that can be switched.
bool window_admit(struct prober *prober, struct space *space, struct probe_state *state, double seen_for);
// Ends its open gap, if any, for a probe that will see no more windows.
void window_dismiss(struct prober *prober, struct space *space, struct probe_state *state);
// What switching costs the program, in seconds a second.
double windows_switching_load(const struct prober *prober, const struct window_cycle *cycle);
void windows_schedule(struct prober *prober);
void windows_turn(void *context);

// rows.c
// `end_ticks` closes the calls that are under way. If `last`, the account is about to end.
void rows_write_account(struct prober *prober, struct account *account, uint64_t end_ticks, bool last);
void rows_write_pooled(struct prober *prober);
void rows_write_uncalled(struct prober *prober, struct planned_module *planned);
// Tells the user, and keeps the file's counts from other processes from passing for the whole.
void note_unprobed(struct prober *prober, const char *path, const char *reason);
void rows_note_limits(struct prober *prober);
void rows_write_refusal(struct prober *prober, struct planned_module *planned, const struct symbol *symbol,
			const char *reason);
void rows_log_level(struct prober *prober, const struct space *space, struct probe_state *state);

// locate.c
void remember_stubs(struct space *space);
