// sample_rates.h: how often to sample so as to stay within an allowance. Pure.
//
// The kernel cannot change the period of an event that other threads have inherited, but it can turn one on
// and off. So a run has a few rates, one of them on at a time. If none is cheap enough, sampling is on
// only for a part of the time, its duty, and the samples are weighted up. Where even events that are off cost
// too much, the sampler lets go of the program, and takes hold of it for short bursts at a high rate.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A prime, so as not to keep step with a program that works in milliseconds.
#define FASTEST_HZ 997.0

enum { MOST_RATES = 4 };

struct sample_rates {
	size_t count, current;
	double period_s[MOST_RATES]; // the fastest first
	double duty, window_s;       // it is on for so long at a time
	bool lets_go;                // outside the duty
	double burst_period_s;       // which then stands in for the rate's
	double held_s;               // since the rate changed
	double age_s;
};

// Seconds that a thread pays for a timeslice. It is cold unless another of the program's threads
// hands the core over, and with it a running timer.
struct timeslice_costs {
	double attached_s; // a cold one, even while sampling is off; any other takes half
	double timer_s;    // while it is on, to start and stop its timer
	double alarm_s;    // and, if that is due before the kernel's tick, to set the processor's alarm
	double tick_s;     // the period of that tick
};

struct sampling_costs {
	double sample_s;
	struct timeslice_costs timeslice;
	double births;   // seconds a second that new threads pay, even while sampling is off
	double hold_s;   // to take hold of the program and let go again
	bool can_let_go; // of the program while sampling is off, which saves most of `attached_s`
};

// How many timeslices, or how many a second.
struct timeslices {
	double all, cold;
};

struct sample_rates sample_rates_fixed(double hertz);
// `allowance` is in seconds a second.
struct sample_rates sample_rates_within(double allowance, double sample_s, size_t count);
// Chooses the rate and the duty, `span` seconds after the last call.
void sample_rates_steer(struct sample_rates *rates, const struct sampling_costs *costs, double allowance,
			struct timeslices timeslice_hz, double span);
// The part of the time for which something that costs this much when on can be on. Never 0, or nothing could
// be estimated.
double duty_within(double cost, double allowance);

#define SHORTEST_WINDOW_S 0.005

// Zero-initialised it is off.
struct duty_cycle {
	double owed_s; // time for which it should have been on, and was not
	double duty;
	double left_s; // of the window
	bool is_on;
};

// `span` seconds have gone by, in which it was on or not.
void duty_cycle_pass(struct duty_cycle *cycle, double span, bool was_on);
// Decides whether to be on until the next call, and gives the scale of the samples, or 0. However the calls
// are spaced, it is on for `duty` of the time. `chance` is random, from 0 to 1, so as not to keep step with
// the program.
double duty_cycle_decide(struct duty_cycle *cycle, double duty, double window_s, double chance);

// What these timeslices cost even while sampling is off.
double attached_cost(const struct timeslice_costs *costs, struct timeslices timeslices);
// And even after letting go: the kernel keeps an empty list of events for each thread.
double residual_cost(const struct timeslice_costs *costs, struct timeslices timeslices);
// What sampling at this period adds to a cold timeslice, on average.
double cold_timeslice_cost(const struct timeslice_costs *costs, double period_s);
