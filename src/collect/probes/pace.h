// pace.h: how much faster a program runs between windows than in them. Pure: numbers in, numbers out.
//
// The probes that stay in all the time see both. Their rates correct the estimates of missed calls, also for
// a machine whose speed drifts, and over many windows they measure what a counted call really costs.
#pragma once

#include <stddef.h>

// Zero-initialised it trusts the calibration.
struct cost_correction {
	double evidence, weight;
};

// From several functions' ratios of their rate in a gap to that in the windows around it, which it reorders.
// NAN if they are too few or disagree too much with any slowdown, as at a change of phase.
double pace_of_gap(double *ratios, size_t count);
// The pace that the cost model predicts if the windowed probes take this share of a window's time.
double pace_predicted(double share);

// `share` is by the calibrated costs alone.
void cost_correction_observe(struct cost_correction *correction, double share, double pace);
// What to multiply the calibrated cost of a count by.
double cost_correction_factor(const struct cost_correction *correction);
