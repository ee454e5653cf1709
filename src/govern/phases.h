// phases.h: notices when a program settles into work that no window has seen. Pure.
//
// Where windows are rare, a whole phase can fall between two. The probes that stay in tell of it at each
// beat.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// One such probe's calls a second. Zero-initialised it has had none.
struct phase_sign {
	double now;  // its owner sets this before each phases_observe()
	double last; // in the beat before
	double seen; // at the last window
};

// Zero-initialised it has seen nothing. Times are CPU time.
struct phases {
	double novel_s;  // for which the present phase has waited for a window
	double missed_s; // of phases that ended without one
	bool was_watched;
};

void phases_observe(struct phases *phases, struct phase_sign *const *signs, size_t count, double beat_s);
// Ends a gap, with a window or with the run, and gives the time in it that no window stands for.
double phases_end_gap(struct phases *phases, bool has_window);
