// spotlight.h: samples one thread closely for a moment, because it may be within a slow call.
//
// The sampler cannot afford that on a busy server. These samples explain the call, and count nowhere else.
#pragma once

#include "collect/perf/ring.h"
#include "collect/probes/trail.h"
#include "collect/session.h"

// Zero-initialised it is off.
struct spotlight {
	struct perf_ring ring;
	int samples, hits;
};

static inline bool spotlight_is_on(const struct spotlight *spotlight)
{
	return spotlight->ring.control;
}

// False if perf events are refused.
bool spotlight_turn_on(struct spotlight *spotlight, pid_t tid);
// Adds the samples so far to the trail, and books them. A hit is one within the function.
void spotlight_read(struct spotlight *spotlight, struct session *session, const struct thread *thread,
		    int64_t function, struct trail *trail);
void spotlight_turn_off(struct spotlight *spotlight);
