// follower.h: follows the process tree and its modules, as far as the budget allows, and answers the agents.
// This is the state that its parts share; follower_run.h runs them.
//
// Threads: it lives on the main thread, which the program waits for, and so never does anything slow: modules
//   are planned on other threads, and what the profile must hear of goes out as events. `lock` guards all
//   that it and its client own; the loop's handlers hold it. Functions marked "any thread" take it
//   themselves.
// Budget: a fork, an exec or a library that there is no room to follow goes by without a word, and is only
//   counted on the board. Such a process is adopted once it has worked long enough to pay for that.
#pragma once

#include "base/clock.h"
#include "base/ticks.h"
#include "follow/board.h"
#include "follow/events.h"
#include "follow/space.h"
#include "govern/budget.h"
#include "launch/child.h"

// Whoever wants probes. Called on the main thread with the lock held, but for `choose`.
struct follow_client {
	void *context;
	bool times;
	bool (*may_choose)(void *context, const struct image *image); // judging by its name
	bool *(*choose)(void *context, struct image *image);          // see struct planner
	struct error *(*get_ready)(void *context); // once there is `agent`; nothing is stopped yet
	void (*board_opened)(void *context);       // before any agent runs
	void (*space_started)(void *context, struct space *space, const struct space *parent);
	// A whole plan's module is about to run, or the recording to begin: it says which patches it wants.
	void (*module_ready)(void *context, struct space *space, struct placement *placement);
	void (*module_leaving)(void *context, struct space *space, struct placement *placement);
	// It must give up its patches in a range. A NULL reason means that the recording is over.
	void (*withdraw)(void *context, struct space *space, struct address_range range, const char *reason);
	void (*patch_failed)(void *context, struct space *space, struct placement *placement, uint32_t patch,
			     const char *reason);
	// A call in `slot` is about to be timed, and needs a patch where it returns.
	void (*want_return_point)(void *context, struct space *space, uint64_t address, uint32_t slot);
	void (*space_leaving)(void *context, struct space *space);
	// It clears `probing` once it has no more use for the space.
	void (*space_ending)(void *context, struct space *space, bool is_gone);
	void (*beat)(void *context, bool is_alarm);
};

// A library that followed processes load in the place of others.
struct substitute {
	const char *path;                   // NULL if there is none
	const char *prefix;                 // of the others' names
	bool (*replaces)(const char *path); // called on the main thread
};

// A thread that waits for its answer.
struct waiter {
	struct agent_message message;
	enum answer answer;
	struct space *space; // if it waits for plans; else it waits for an event to be acknowledged
	uint64_t ticket;
	double deadline;
};

struct follower {
	// Set before follower_start().
	struct loop *loop;
	struct budget *budget;
	struct modules *modules;
	double *origin; // clock_now() at time 0; attaching moves it to when the probes are in
	int cores;
	pids_t roots; // that follower_attach() follows, with their descendants
	struct follow_client client;
	void (*at_exec)(void *context, pid_t pid); // a thread has stopped at its exec, under ptrace
	void *exec_context;
	bool insists;             // see enum task_event; any thread may set it
	const char *always_named; // a program that is followed even when others are not, or NULL
	bool expects_named;       // so the agent stays in processes that might start it
	struct substitute substitute;
	interceptors_t interceptors;
	enum heap_mode heap_mode;
	uint32_t least_spaces; // so many are followed from their start, whatever the budget

	pthread_mutex_t lock;
	struct event_queue events;
	struct board_host host;
	struct agent_image agent;
	struct tick_clock ticks;
	struct planner planner;
	VEC(struct space *) spaces;
	bool is_working;
	double toggle_s, stop_s; // what a change of code has lately cost: for each patch, and besides
	double patch_s;          // and for each patch of a module that is placed whole

	// Private to follow/.
	bool is_attached; // to a process that tare did not start
	VEC(struct space *) ended;
	struct map by_id, by_pid;
	uint32_t space_count;
	struct map traced;   // threads, until their exec
	struct map injected; // by pid: struct injection, until the agent reports
	struct map adoptees; // by pid: struct adoptee
	VEC(struct waiter) waiters;
	uint64_t tickets, booked_ticks, booked_refining_ticks;
	unsigned granted;
	uint64_t chosen_bytes; // of code, in all modules that could have probes
	bool has_put_off;      // a module that is to get late probes
	bool has_sandboxes;
	struct timer heartbeat, patience;
	double hastened;
};

static inline double follower_time(const struct follower *follower)
{
	return clock_now() - *follower->origin;
}

// Whether the user has asked for something that intercepts give.
bool follower_must_intercept(const struct follower *follower);

// For the client.

// What went by without a word in the space.
struct misses follower_misses(const struct follower *follower, uint32_t space);
// Whether a program ran that tare knows nothing of.
bool follower_missed_programs(const struct follower *follower);
void follower_notice(struct follower *follower, const char *format, ...) PRINTF_LIKE(2);
// NULL if it is forgotten.
struct space *follower_space_numbered(const struct follower *follower, uint32_t id);
// The one that the process had at that time, or NULL.
struct space *follower_space_at(const struct follower *follower, pid_t pid, double time);

// From any thread.

// Whether there may be processes that it has not heard of.
bool follower_has_unfollowed(struct follower *follower);
// For how long threads have waited for return points.
double follower_refining_seconds(struct follower *follower);
// Has the agent call the call_observer at `address` around timed calls; 0 stops that. `cost_s` is what a pair
// of calls takes, so that the budget times fewer. False if the process has no agent.
bool follower_set_observer(struct follower *follower, pid_t pid, uint64_t address, double cost_s);
// The row in `function` of an observer's slot, or 0. For the thread that writes the profile.
int64_t follower_function_id(struct follower *follower, pid_t pid, uint32_t slot);
