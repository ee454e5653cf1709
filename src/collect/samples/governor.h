// governor.h: charges the budget for the samples taken, and turns channels on and off to keep within it.
#pragma once

#include "collect/samples/sampler.h"

// Start with the first three fields.
struct governor {
	const struct sampler *sampler;
	void *sampler_state;
	struct tracker *tracker;

	struct sampler_abilities abilities;
	struct sampling_costs costs;
	struct pace pace;
	bool is_free; // the rate was given, or nothing limits it
	bool knows_turn_costs;
	bool has_paused;               // the duty has been below 1
	VEC(struct channel) channels;  // the pace's rungs, then the counters
	double turn_hz;                // lately, of the thread that is affected most
	double counter_hz;             // lately, the counters' samples if they were always on
	double own_cpu_s, own_samples; // lately, tare's work on samples; its owner adds to the first
	double charged_until;
	uint64_t random;
};

// Attaches the sampler, which has been prepared and has filled in `abilities`. If the program is not running
// yet and there is no delay, sampling starts by itself with it; else with the first governor_steer().
struct error *governor_attach(struct governor *governor, bool is_running);
// For all that happened since the last call. Drain the sampler and read the threads' clocks first.
void governor_charge(struct governor *governor);
// Decides what is on until the next call.
void governor_steer(struct governor *governor, double span);
void drop_governor(struct governor *governor);
