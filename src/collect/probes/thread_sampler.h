// thread_sampler.h: samples one thread closely for a moment, because it may be within a slow call.
//
// The sampler cannot afford that on a busy server. These samples explain the call, and count nowhere else.
#pragma once

#include "collect/perf/ring.h"
#include "collect/probes/thread_history.h"
#include "collect/session.h"

// Zero-initialised it is off.
struct thread_sampler {
	struct perf_ring ring;
	int samples, hits;
};

static inline bool thread_sampler_is_on(const struct thread_sampler *sampler)
{
	return sampler->ring.control;
}

// False if perf events are refused.
bool thread_sampler_start(struct thread_sampler *sampler, pid_t tid);
// Adds the samples so far to the history, and books them. A hit is one within the function.
void thread_sampler_read(struct thread_sampler *sampler, struct session *session, const struct thread *thread,
			 int64_t function, struct thread_history *history);
void thread_sampler_stop(struct thread_sampler *sampler);
