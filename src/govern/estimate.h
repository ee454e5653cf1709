// estimate.h: the calls that a function had while its probe was out. Pure: numbers in, numbers out.
//
// Times are the process's CPU time. The rate in a gap is that of the windows on either side, corrected for
// the program's speed in them (see progress.h). How much the two differ tells how wrong that may be.
#pragma once

#include <stdbool.h>

#include "govern/range.h"

// Zero-initialised it has missed nothing.
struct call_estimate {
	struct range missed; // as far as the speed is in doubt
	double variance;     // and by chance
	double rate;         // calls a second in the last window
	double gap_start;    // if `in_gap`
	double gap_time, window_time, longest_gap;
	bool in_gap;
};

struct gap_end {
	double time;
	double rate; // in the window after it; NAN if there was none
	double later_share;
	struct range speed;
	double missed_s; // of it, in phases that no window saw
	double top_rate; // which any function may have had in those
};

// The probe goes out, having seen `rate` for `seen_for` seconds.
void estimate_begin_gap(struct call_estimate *estimate, double time, double rate, double seen_for);
void estimate_end_gap(struct call_estimate *estimate, struct gap_end end);
// False if one gap was so much of the whole that nothing can be said but what was counted.
bool estimate_is_usable(const struct call_estimate *estimate, double run_time);
struct range estimate_missed(const struct call_estimate *estimate);

// All of a function's calls, from those that probes `saw` and the samples that found it on the stack while
// they did and did not. Its likely value is NAN if the samples are too few.
// `unwatched` is the same ratio for the CPU time of the whole command.
struct range estimate_from_samples(struct range saw, double samples_seen, double samples_unseen,
				   double unwatched);
