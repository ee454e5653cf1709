// gauges.h: the counters that a check compares, and where each one's value comes from.
#pragma once

#include "collect/counters/events.h"
#include "profile/profile.h"

enum gauge_kind {
	GAUGE_UNAVAILABLE,
	GAUGE_WALL_TIME,
	GAUGE_PEAK_MEMORY,
	GAUGE_PERF,
	GAUGE_CPU_TIME, // These three come from /proc where perf may not count them.
	GAUGE_FAULTS,
	GAUGE_SWITCHES,
	GAUGE_RECORDED, // by tare record: software-defined events and energy
};

struct gauge {
	char *name, *unit;
	enum gauge_kind kind;
	struct event event;
	double floor; // a change of this size is too small to matter, whatever its share
	size_t pass;
	char *reason; // why it is unavailable
};

struct gauges {
	VEC(struct gauge) list;
	strings_t recorded; // -e names that only tare record reads. They have the last pass to themselves.
	size_t passes;
	bool lacks_hardware; // the default hardware counters were left out
};

// `names` are -e's. The defaults are added if `with_defaults`, or if there are no names.
// `names_are_taken` says that a technique counts them too, so that they need room twice.
struct error *gauges_choose(struct gauges *gauges, const strings_t *names, bool with_defaults,
			    bool names_are_taken);
void drop_gauges(struct gauges *gauges);

static inline bool gauges_pass_is_recorded(const struct gauges *gauges, size_t pass)
{
	return gauges->recorded.count && pass + 1 == gauges->passes;
}

bool gauge_counts_switches(const struct gauge *gauge);

// Adds a gauge for each counter of a recording that `recorded` selects, or else says that there was none.
struct error *gauges_discover(struct gauges *gauges, struct profile *recording);
// Fills in the values, by gauge, of those that the recording has.
struct error *gauges_read_recording(const struct gauges *gauges, struct profile *recording, double *values);
