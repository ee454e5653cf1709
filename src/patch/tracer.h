// tracer.h: a task that lives for one bout of tracing, since only a tracer's end lets go of a thread without
// stopping it.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct tracer {
	bool (*trace)(void *context); // gives whether it has left threads traced
	// If not NULL, the tracer is a process that shares tare's memory and descriptors, and finishes even
	// if tare is killed. This ends its work if it then waits for a lock of tare's, so it must take none.
	void (*give_up)(void *context);
	void *context;
};

// Returns once every thread has been let go.
struct error *tracer_run(const struct tracer *tracer);
// Of those that were processes, which tare's own clock leaves out.
double tracer_cpu_seconds(void);
