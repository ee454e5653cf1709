// contention.h: whether tare's own CPU time is taken from the program. Pure: numbers in, numbers out.
#pragma once

#include "govern/budget.h"

// What happened in one beat, in seconds.
struct machine_beat {
	double span;
	double program; // CPU time, as far as it is known
	double own;
	double unused; // of the cores and of the quota, whichever is less
	double waited; // by the program's first thread, for a core
};

// Zero-initialised it has seen nothing. The kernel's figures are coarse, so it keeps fading sums of them.
struct contention {
	struct machine_beat recent;
};

// Gives what tare's CPU time in this beat has cost the program, and fills in `busy` and `saturation`.
struct range contention_observe(struct contention *contention, struct machine_beat beat,
				struct concurrency *concurrency);
