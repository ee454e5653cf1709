// pilot.h: what counts cost a program that calls nothing rare enough to stay in and tell its speed.
//
// Then some windows switch in only one probe, the pilot. Its function's rate there and in the next full
// window tells what the other probes cost.
#pragma once

#include "collect/probes/states.h"

// Zero-initialised it has seen no window.
struct piloting {
	double reference_calls; // by which a recent window's speed was judged
	int windows;            // full ones, since the last pilot's
};

// After a full window, whose speed the references told by so many calls.
void pilot_note_window(struct piloting *piloting, double reference_calls);
// The one of the `members` that is to be alone in the next window, or NULL if that is a full one.
struct probe_state *pilot_choose(struct piloting *piloting, struct probe_state *const *members, size_t count);
