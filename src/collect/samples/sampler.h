// sampler.h: a way of taking samples, which it hands to a tracker.
#pragma once

#include "collect/perf/counter.h"
#include "collect/samples/stops.h"
#include "govern/sample_rates.h"

// A series of samples that can be turned on and off: one of the sample rates, or a counter.
struct channel {
	double period_s;
	const struct counter *counter;
	double scale;  // of each sample's weight; 0 while it is off
	int64_t taken; // adds up until its reader clears it
};

struct sampler_abilities {
	double sample_s; // what a sample costs with warm caches
	size_t most_rates, stack_size;
	bool sees_kernel, samples_counters;
	bool is_by_stops; // all of its samples are; see stops.h
};

struct sampler {
	const char *name;
	// Before the program exists.
	struct error *(*open)(struct tracker *tracker, struct stops *stops, void **state);
	// session->root exists. These two fail with the reason that the run has no samples.
	struct error *(*prepare)(void *state, struct sampler_abilities *abilities);
	// The channels outlive it. Those that have a scale start now if the program `is_running`, and else
	// when it is executed.
	struct error *(*attach)(void *state, struct channel *channels, size_t count, bool is_running);
	// A channel's scale has changed to or from 0.
	void (*toggle)(void *state, size_t channel);
	void (*drain)(void *state);
	// What a new thread or process costs.
	double (*measure_birth)(const void *state);
	// These four are NULL if timeslices cost nothing.
	struct timeslice_costs (*measure_timeslices)(void);
	// Since the last call, for how long the program had each core or did not, whichever is less, added
	// up. Cold timeslices take some of both.
	double (*coming_and_going_s)(void *state);
	// Whether the program has so few threads that take_hold() is quick.
	bool (*can_let_go)(const void *state);
	// All channels are off. Until it takes hold again nothing is told.
	void (*let_go)(void *state);
	// With `burst` it has that channel alone, and on.
	void (*take_hold)(void *state, struct channel *burst);
	void (*close)(void *state);
};

extern const struct sampler perf_sampler, timer_sampler;
