// pmu.h: events spelt as perf spells them for one monitoring unit: cpu/event=0xc0,umask=1/ or msr/tsc/.
#pragma once

#include "base/error.h"
#include "collect/perf/counter.h"

// By the unit's description in sysfs. A unit that this machine lacks gives an unavailable event.
struct error *pmu_find_event(const char *name, struct event *event);
// Spreads `value` over the bits that a format such as "config:0-7,32-35" names. False if it does not fit.
bool pmu_place_field(const char *format, uint64_t value, struct perf_event_attr *attr);
