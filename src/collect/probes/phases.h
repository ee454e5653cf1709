// phases.h: when a program changed phase, from the probes that stay in. Pure: numbers in, numbers out.
#pragma once

#include <stdbool.h>

// Zero-initialised it has seen no change.
struct phase_watch {
	unsigned busy, risen, fallen; // functions, in this beat
	unsigned changes;
	double changed;    // when
	bool just_changed; // one change can show in two beats
};

// One function's calls a second in the beat before, and in this one, which took `span`.
void phases_compare(struct phase_watch *watch, double before, double after, double span);
void phases_end_beat(struct phase_watch *watch, double now, double span);
// The time of the change since it was last asked; NAN if there was none, or several.
double phases_take_change(struct phase_watch *watch);
