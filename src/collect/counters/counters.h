// counters.h: the perf events that a run counts, for the sampler that shares them out among functions.
#pragma once

#include "collect/counters/events.h"
#include "collect/session.h"

struct counter {
	char *name; // as the user spelt it
	int64_t id; // its row
	struct event event;
	char *not_measured; // the reason, or NULL
};

// NULL past the last. Whether one is measured is known once the source is attached, which is before the
// samples'.
const struct counter *counters_at(const struct session *session, size_t index);

static inline bool counter_is_measured(const struct counter *counter)
{
	return !counter->not_measured;
}
