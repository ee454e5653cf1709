// sampler.h: a way of taking samples, which it hands to a tracker.
#pragma once

#include "collect/counters/counters.h"
#include "collect/samples/pace.h"
#include "collect/samples/tracker.h"

// A series of samples that can be turned on and off: a rung of the pace, or a counter.
struct channel {
	double period_s;
	const struct counter *counter;
	double scale;  // of each sample's weight; 0 while it is off
	int64_t taken; // adds up until its reader clears it
};

struct sampler_abilities {
	double sample_s, birth_s; // what a sample costs, and a new thread for each channel
	size_t most_rungs;
	bool sees_kernel, samples_counters;
};

struct sampler {
	const char *name;
	// Before the program exists.
	struct error *(*open)(struct tracker *tracker, void **state);
	// session->root exists. These two fail with the reason that the run has no samples. The first may be
	// called on another thread, and so changes nothing of the session.
	struct error *(*prepare)(void *state, struct sampler_abilities *abilities);
	// The channels outlive it. Unless the program `is_running`, those that have a scale start when it is
	// executed.
	struct error *(*attach)(void *state, struct channel *channels, size_t count, bool is_running);
	// A channel's scale has changed to or from 0.
	void (*toggle)(void *state, size_t channel);
	void (*drain)(void *state);
	// Measures what a thread pays for each turn on a core while it is sampled at this period. May be
	// NULL.
	double (*turn_cost)(void *state, double period_s);
	void (*close)(void *state);
};

extern const struct sampler perf_sampler, timer_sampler;
