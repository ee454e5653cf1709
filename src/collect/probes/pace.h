// pace.h: what a program did between two windows. Pure: numbers in, numbers out.
//
// The probes that stay in all the time are bystanders: they see both windows and gaps. Their rates tell how
// much faster the program runs in a gap, also on a machine whose speed drifts, and over many windows what a
// counted call really costs. The hottest is the guide. If it is in step with the windowed functions, it also
// tells whether a window happened to fall on a busy moment.
#pragma once

#include <stddef.h>

// One function's calls a second, in the order of time. NAN where it was not watched.
struct bystander {
	double before, gap, after;
};

// The program's speed in the windows around a gap, as a share of its speed in the gap. NAN if the bystanders
// are too few or disagree with any slowdown. `window` is the length of one.
double window_speed(const struct bystander *bystanders, size_t count, double window);

// Zero-initialised it trusts the calibration.
struct pace_model {
	double surprise;         // how much faster than predicted the last few windows were
	double evidence, weight; // for the cost of a count
	double last_counting;    // the last window's load
	double misguided;        // how much worse than nothing the guide has foreseen that
};

// How a window's time is spent, in shares.
struct window_load {
	double counting; // by the calibrated costs
	double settling;
};

void pace_observe(struct pace_model *model, struct window_load load, double speed);
// How much faster the program was in the last gap than in the windows around it, if a hot bystander has been
// in step with the windowed functions; else NAN. Call it once a window.
double pace_by_guide(struct pace_model *model, struct window_load load, const struct bystander *bystanders,
		     size_t count, double window);
// The same from the last few gaps, for want of a guide.
double pace_of(const struct pace_model *model, struct window_load load);
// What to multiply the calibrated cost of a count by.
double pace_cost_correction(const struct pace_model *model);
