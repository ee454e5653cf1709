// costs.h: what probes cost the program on this machine, in seconds.
#pragma once

#include "patch/agent_image.h"

struct probe_costs {
	double count;        // a counted call
	double timing;       // what timing adds to that
	double timing_inner; // the part of it between the two clock readings
	double cold_timing;  // what a rarely timed call adds on top, with the agent out of the caches
	double first_call;   // of a function on a thread: a share of the page faults
	double new_thread;
	double toggle; // the program relearns a function whose code has changed
};

// Probes the agent's specimen functions in this process. That also proves that patching works here.
struct error *calibrate(const struct agent_image *agent, struct probe_costs *costs);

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
