// planner.h: works out modules' plans on threads of their own, so that only a process that needs one waits.
//
// One thread at a time may call these.
#pragma once

#include <pthread.h>

#include "follow/modules.h"
#include "launch/loop.h"
#include "patch/plan.h"

enum plan_state { UNPLANNED, PLANNING, PLANNED };

struct planned_module {
	struct module *module;
	enum plan_state state;
	bool is_whole;              // all its probes are planned at once, to be in from the first call
	uint64_t bytes_so_far;      // of code, in this module and those that were met before it
	struct plan plan;           // once it is PLANNED
	bool parks_threads;         // likewise: see may_park_threads()
	bool switches_contexts;     // known before it is planned
	bool is_scanned, writes_gs; // see seems_to_write_gs()
	bool is_program;
	uint32_t interceptors; // a bit for each that it concerns
	bool has_run_unprobed; // in some process, for some time

	// Private.
	struct planner *planner;
	pthread_t thread;
	int threads;
	bool is_done;
	double seconds;
};

typedef VEC(const struct interceptor *) interceptors_t;

struct planner {
	// On a planning thread: a flag for each symbol that should have a probe, or NULL for none.
	bool *(*choose)(void *context, struct image *image);
	void *choice_context;
	bool times;
	void (*on_planned)(void *context); // there is something to collect
	void *context;
	const interceptors_t *interceptors;

	// Private.
	struct map modules;
	VEC(struct planned_module *) busy;
	int wakeup;
	bool is_closing;
	double timed_bytes, timed_seconds;
};

// After the public fields are set.
struct error *planner_open(struct planner *planner, struct loop *loop);
struct planned_module *planner_find(struct planner *planner, struct module *module);
// Does nothing unless it is UNPLANNED.
void planner_start(struct planner *planner, struct planned_module *planned, bool is_whole, int threads);
// What that would take of one core, by what it has taken so far.
double planner_foresee(const struct planner *planner, const struct planned_module *planned);
// Makes those that are done PLANNED.
void planner_collect(struct planner *planner);
// Waits for all that have been started.
void planner_finish(struct planner *planner);
// Gives up on them instead.
void planner_stop(struct planner *planner);
void drop_planner(struct planner *planner);

uint64_t code_size_of(const struct image *image);
