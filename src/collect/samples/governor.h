// governor.h: charges the budget for the samples taken, and turns channels on and off to keep within it.
#pragma once

#include "collect/samples/sampler.h"

// Start with the first four fields.
struct governor {
	const struct sampler *sampler;
	void *sampler_state;
	struct tracker *tracker;
	struct stops *stops;

	struct sampler_abilities abilities;
	struct sampling_costs costs;
	double birth_s, birth_hz, births; // what each new thread or process costs, once there have been a few
	struct sample_rates rates;
	bool is_free;                 // the rate was given, or nothing limits it
	bool has_paused;              // the duty has been below 1
	VEC(struct channel) channels; // the sample rates, then the counters
	struct channel burst;
	struct timeslices timeslice_hz; // lately, of the thread that is affected most
	double counter_hz;              // lately, the counters' samples if they were always on
	double own_cpu_s, own_samples,
		own_births;      // lately, tare's work on samples; its owner adds to the first
	double longest_period_s; // of the rates that have been on
	double hold_cpu_s;       // lately, to take hold for a burst and let go again
	double charged_until;
	struct duty_cycle clock_cycle, counter_cycle;
	enum hold { HOLDING, LET_GO, BURSTING } hold; // of the program, just now
	uint64_t random;
};

// Attaches the sampler, which has been prepared and has filled in `abilities`. Without a delay
// sampling starts by itself; else with the first governor_steer().
struct error *governor_attach(struct governor *governor, bool is_running);
// For all that happened since the last call. Drain the sampler and read the threads' clocks first.
void governor_charge(struct governor *governor);
// Decides what is on until the next call.
void governor_steer(struct governor *governor, double span);
// If sampling is on for a window, the time until that should end; else 0.
double governor_window_left(const struct governor *governor);
void drop_governor(struct governor *governor);
