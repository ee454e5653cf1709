// costs.h: what probes cost in a tight loop on this machine, in seconds. The run measures the rest: see
// govern/slowdown.h, and `slow_ticks` in wire/thread_block.h.
#pragma once

#include "patch/agent_image.h"

struct probe_costs {
	double count;  // a counted call
	double exit;   // on top, if the function's exits have probes
	double timing; // on top of that, if the call is timed
	double inner;  // the part of all three between its clock readings
	double slow;   // what the agent measures of itself, for a timed call
};

// Probes the agent's specimen functions in this process.
struct error *calibrate(const struct agent_image *agent, struct probe_costs *costs);
