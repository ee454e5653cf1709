// pace.h: how often to sample so as to stay within an allowance. Pure.
//
// The kernel cannot change the period of an event that other threads have inherited, but it can turn one on
// and off. So a run has a ladder of rates, one of them on at a time. Below the last rung, sampling is on only
// for a random part of the time, its duty, and the samples are weighted up.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A prime, so as not to keep step with a program that works in milliseconds.
#define FASTEST_HZ 997.0

enum { MOST_RUNGS = 4 };

struct pace {
	size_t rungs, rung;
	double period_s[MOST_RUNGS]; // the fastest first
	double duty;
	double held_s; // since the rung changed
};

// Seconds that sampling adds to a thread.
struct sampling_costs {
	double sample_s;
	double turn_s[MOST_RUNGS]; // each time that it gets a core, since its timer is started and stopped
	double birth_s;            // for each thread or process that it starts
};

struct pace pace_fixed(double hertz);
// `allowance` is in seconds a second.
struct pace pace_ladder(double allowance, double sample_s, size_t rungs);
// Chooses the rung and the duty after `span` seconds, in which a thread got a core `turn_hz` times a second.
void pace_steer(struct pace *pace, const struct sampling_costs *costs, double allowance, double turn_hz,
		double span);
// The part of the time for which something that costs this much when on can be on. Never 0, or nothing could
// be estimated.
double pace_duty(double cost, double allowance);
