// pilot.h: what counts cost a program that calls nothing rare enough to stay in and tell its speed.
//
// Then some windows switch in only one probe, the pilot. Its function's rate there and in the next full
// window tells what the other probes cost. That holds only while the program's work stays the same.
#pragma once

#include "collect/probes/states.h"

// Zero-initialised it has seen no window.
struct piloting {
	double reference_calls; // by which a recent window's speed was judged
	double changes;         // of the work, from one full window to the next: a fading count
	int windows;            // full ones, since the last pilot's
};

// Whether a member's rates in two full windows tell of different work.
bool pilot_sees_change(double before, double after);
// After a full window, whose speed the references told by so many calls.
void pilot_note_window(struct piloting *piloting, double reference_calls, bool has_changed);
// The one of the `members` that is to be alone in the next window, or NULL if that is a full one. `periods`
// of the schedule have passed since the first gap.
struct probe_state *pilot_choose(struct piloting *piloting, struct probe_state *const *members, size_t count,
				 double periods);
