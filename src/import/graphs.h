// graphs.h: the totals of task graphs and tasks, as logs add to them.
#pragma once

#include <math.h>

#include "advice/advisor.h"
#include "base/map.h"
#include "profile/profile.h"

enum stage { STAGE_BYTECODE, STAGE_GRAAL, STAGE_CODEGEN, STAGE_DRIVER, STAGES };

// A sum and how many values went into it.
struct tally {
	int64_t count;
	double sum;
};

struct task {
	char *name, *device, *backend, *method;
	struct tally kernel_ns, power_mw, energy_j, system_w, system_v, in_bytes, out_bytes,
		builds_ns[STAGES];
	double min_ns, max_ns;
	struct tally rebuilds_ns; // compilations after the first, within one execution plan
	int64_t logged_launches;
};

struct graph {
	char *name;
	VEC(struct task *) tasks;
	struct tally total_ns, kernel_ns, in_ns, out_ns, kernel_dispatch_ns, transfer_dispatch_ns, in_bytes,
		out_bytes;
	struct tally builds_ns[STAGES]; // that no task accounts for
	double allocated_bytes;
	struct tally launch_overhead_ns; // a launch's share of the unexplained time, in each execution
	int64_t logged_executions;
	struct tally logged_bytes[ON_DEVICE]; // by direction
};

// Zero-initialised it is empty.
struct graphs {
	VEC(struct graph *) list;
	struct map by_name, tasks;
};

// Ignores NAN.
static inline void tally_add(struct tally *tally, double value)
{
	if (!isnan(value))
		*tally = (struct tally){ tally->count + 1, tally->sum + value };
}

static inline double tally_sum(struct tally tally)
{
	return tally.count ? tally.sum : NAN;
}

static inline double tally_mean(struct tally tally)
{
	return tally_sum(tally) / (double)tally.count;
}

// Each adds what it does not find.
struct graph *graphs_graph(struct graphs *graphs, const char *name);
struct task *graphs_task(struct graphs *graphs, struct graph *graph, const char *name, const char *device);

void graphs_write(const struct graphs *graphs, struct profile *profile, int64_t run);
// The profiler's log has no order of events for the advisor's rules to go by, so it has rules of its own.
void graphs_advise(const struct graphs *graphs, findings_t *findings);
void drop_graphs(struct graphs *graphs);
