// counter.h: a perf event that a run counts, and that the sampler shares out among functions.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct event {
	struct perf_event_attr attr;    // only what selects the event
	const char *unit, *description; // static; either may be NULL
	const char *unavailable;        // static: why no processor like this one has it; else NULL
	bool mode_given;                // the name says user or kernel mode
	bool kernel_only;               // it would read 0 if kept to user mode
};

struct counter {
	char *name; // as the user spelt it
	int64_t id; // its row
	struct event event;
	char *not_measured; // the reason, or NULL
};

static inline bool event_is_clock(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
							  event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
