// estimate.h: the calls that a function had while its probe was out. Pure: numbers in, numbers out.
//
// The rate in a gap is taken as the mean of the rates seen in the windows on either side, times the program's
// pace (see pace.h); at a change of phase, each window stands for its own side. How much the two differ tells
// how wrong that may be.
#pragma once

#include <stdbool.h>

struct call_estimate {
	double missed, variance;
	double doubt;     // calls by which `missed` may be off in one direction throughout
	double rate;      // calls a second in the last window
	double gap_start; // if `in_gap`
	double gap_time, window_time, longest_gap;
	bool in_gap;
};

struct gap_end {
	double time;
	double rate; // in the window after it; NAN if there was none
	double pace;
	double phase_change; // its time, or NAN
	double doubt;        // a share of the gap's calls
};

// The probe goes out, having seen `rate` for `seen_for` seconds.
void estimate_begin_gap(struct call_estimate *estimate, double time, double rate, double seen_for);
void estimate_end_gap(struct call_estimate *estimate, struct gap_end end);
// False if one gap was so much of the whole that nothing can be said but what was counted.
bool estimate_is_usable(const struct call_estimate *estimate, double run_time);
// Half the width of the 95% interval around `missed`.
double estimate_margin(const struct call_estimate *estimate);
