// pace.h: what a program did between two windows. Pure: numbers in, numbers out.
//
// The probes that stay in all the time are bystanders: they see both windows and gaps. Their rates tell how
// much faster the program runs in a gap, also on a machine whose speed drifts, and when it changed phase.
// Over many windows they measure what a counted call really costs.
#pragma once

#include <stddef.h>

// One function's calls a second, in the order of time. NAN where it was not watched.
struct bystander {
	double earlier_gap, before, gap, after;
};

// The program's speed in the windows around a gap, as a share of its speed in the gap. NAN if the bystanders
// are too few or disagree with any slowdown. `window` is the length of one.
double window_speed(const struct bystander *bystanders, size_t count, double window);
// The share of the gap that had passed when the program changed phase; NAN if it did not.
double phase_change_in_gap(const struct bystander *bystanders, size_t count, double window);

// Zero-initialised it trusts the calibration.
struct pace_model {
	double surprise;         // how much faster than predicted the last few windows were
	double evidence, weight; // for the cost of a count
};

// How a window's time is spent, in shares.
struct window_load {
	double counting; // by the calibrated costs
	double settling;
};

void pace_observe(struct pace_model *model, struct window_load load, double speed);
// How much faster the program is in a gap than in a window.
double pace_of(const struct pace_model *model, struct window_load load);
// What to multiply the calibrated cost of a count by.
double pace_cost_correction(const struct pace_model *model);
