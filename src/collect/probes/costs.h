// costs.h: what probes cost the program on this machine, in seconds.
#pragma once

#include "patch/agent_image.h"
#include "patch/plan.h"

struct probe_costs {
	double count;  // a counted call
	double timing; // what timing adds to that

	// What is subtracted from measured times: the least that a timed call costs, and the part between its
	// clock readings.
	double least_timed_call, inner;
	double first_call; // of a function on a thread: a share of the page faults
	double new_thread;
	double toggle; // the program relearns a function whose code has changed
};

// Probes the agent's specimen functions in this process. That also proves that patching works here.
struct error *calibrate(const struct agent_image *agent, struct probe_costs *costs);

// Of one count by this probe, if its function is called a million times a second.
double count_cost_of(const struct probe_costs *costs, const struct probe *probe);
// What to multiply that by at another rate: the less often a trampoline runs, the further away it is cached.
double count_cost_factor(double rate);
// The same for timing, by the rate of the function's timed calls: they touch a dozen cache lines of their
// own.
double timing_cost_factor(double rate);

// Of switching a probe in or out. The predictors of a rarely called function have little to unlearn.
double toggle_cost_at(const struct probe_costs *costs, double rate);

// Relates the time stamp counter to clock_now(), more closely as the run goes on.
struct tick_clock {
	uint64_t first_ticks;
	double first_time, seconds_per_tick;
};

void tick_clock_start(struct tick_clock *clock);
void tick_clock_refine(struct tick_clock *clock);

static inline double tick_clock_time(const struct tick_clock *clock, uint64_t ticks)
{
	return clock->first_time + (double)(int64_t)(ticks - clock->first_ticks) * clock->seconds_per_tick;
}
