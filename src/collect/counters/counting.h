// counting.h: counts an event in a thread and in all the threads and processes that it starts. Needs no
// session.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "collect/perf/counter.h"

enum count_from { COUNT_FROM_EXEC, COUNT_FROM_NOW, COUNT_WHEN_ENABLED };

struct reading {
	uint64_t count, enabled_ns, running_ns; // it ran for less than it was enabled if it was multiplexed
};

// The error's message is the reason that the event is not measured. Where the user may not observe the
// kernel, the event is changed to user mode: see `attr.exclude_kernel`.
struct error *event_open(struct event *event, pid_t tid, enum count_from from, int *fd);
// The same for the time on one processor. It fails with ENOENT on a kind of core that lacks the event.
// Such an event can have a ring, for each descendant's final reading.
struct error *event_open_on(struct event *event, pid_t tid, int processor, enum count_from from, int *fd);
// The count so far, or the final one once they have all ended.
bool event_read(int fd, struct reading *reading);

static inline bool reading_is_exact(const struct reading *reading)
{
	return reading->running_ns >= reading->enabled_ns;
}

// Scaled up to the time that it was enabled. NAN if it never got one of the processor's counters.
double reading_value(const struct reading *reading);
