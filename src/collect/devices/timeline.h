// timeline.h: a bounded selection of a run's events.
//
// When it is full it drops every other burst of consecutive events, so that what is left still shows their
// pattern. The first burst stays, and so does an event that is long for the run.
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

// Ids are rows of the profile, or 0; times are NAN if unknown.
struct device_event {
	double called, returned, start, end;
	uint64_t amount[3]; // a kernel's global size, or else bytes
	uint16_t local[3];
	uint8_t level;
	bool is_kernel;
	uint32_t work, queue, thread, frame, buffer;
};

// Start with { .most = N }.
struct event_timeline {
	size_t most;
	VEC(struct device_event) events;
	uint64_t seen;
	unsigned level; // events below it have been dropped
};

// Counts an event, and gives the place to fill in with it; NULL if it is not to be kept.
struct device_event *event_timeline_add(struct event_timeline *timeline, double duration);
// Writes at most about `most` events, thinned in the same way.
void event_timeline_write(const struct event_timeline *timeline, size_t most, struct profile *profile);
