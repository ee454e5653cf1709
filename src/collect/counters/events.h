// events.h: performance events by name. Needs no session.
//
// A name is one of perf's (cycles, L1-dcache-load-misses, r00c0, cpu/event=0xc0/), a PAPI preset or one of
// libpfm4's. After perf's and PAPI's names, :u or :k keeps the count to user or kernel mode.
#pragma once

#include "base/vec.h"
#include "collect/perf/counter.h"
#include "collect/source.h"

// Fails, with near names, if no machine has an event of this name.
struct error *event_find(const char *name, struct event *event);
// Whether the name belongs to another source: software-defined events and energy.
bool event_is_foreign(const char *name);
// A copy of a list that was split at commas, with each pmu/a=1,b=2/ whole again and repeats left out.
strings_t event_names_rejoin(const strings_t *pieces);
// Every name that this machine knows, with the reason if it cannot be counted.
void events_list(event_visitor *visit, void *context);

// Whether no program can run without it.
static inline bool event_always_happens(const struct event *event)
{
	uint64_t which = event->attr.config;
	return event->attr.type == PERF_TYPE_HARDWARE && !event->attr.exclude_user &&
	       (which == PERF_COUNT_HW_CPU_CYCLES || which == PERF_COUNT_HW_INSTRUCTIONS ||
		which == PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
}
