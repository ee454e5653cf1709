// phases.h: how the counts grew from one tally to the next, by slice of the simulated run's time.
#pragma once

#include "base/pacing.h"
#include "profile/sliced.h"
#include "simulate/tally.h"

// Zeroed, it is at the run's start.
struct phases {
	struct pacing pacing; // of the tallies

	// Private.
	struct sliced sliced;
	struct tally last;
	double began_at, read_at;
	unsigned readings;
	bool is_by_function, is_spoilt;
};

// Takes the tally, which is of all that was counted until `now`, and took `cost_s` to make.
void phases_read(struct phases *phases, struct tally *tally, double now, double cost_s);
// All counts are 0 again. If some were kept, the slices no longer add up to them, and are given up.
void phases_restart(struct phases *phases, double now, bool keeps_some);
// Nothing, if the run was too short to have phases.
void phases_write(struct phases *phases, struct profile *profile, int64_t run);
void drop_phases(struct phases *phases);
