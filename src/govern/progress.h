// progress.h: what a program did between two windows, told by the probes that stay in. Pure.
//
// Those references see both windows and gaps. They tell how much of a gap was like the window before it and
// how much like the one after, and how much slower the program ran in the windows.
#pragma once

#include <stddef.h>

#include "govern/range.h"

// One function's calls a second of CPU time, in the order of time.
struct reference {
	double before, gap, after;
};

struct progress {
	double later_share; // of the gap, that the window after it stands for
	double speed;       // in the windows, as a share of the speed in the gap; NAN without references
	double calls;       // by which that was judged
};

// `before_s` and `after_s` are the windows' CPU times. At the end of a run the second is 0.
struct progress progress_compare(const struct reference *references, size_t count, double before_s,
				 double after_s);
// The speed to reckon this gap by: its own as far as that is sure, else what is `usual`.
struct range progress_speed(struct progress progress, struct range usual);
