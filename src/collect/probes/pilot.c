#include "collect/probes/pilot.h"

#include <math.h>

#define ENOUGH_REFERENCE_CALLS 2.0
#define MEMORY 0.8         // from one window to the next
#define LEAST_RATE 10000.0 // calls a second, to be measured in the shortest window
#define GREATEST_SHARE 0.6 // of all calls: the others must make a difference
#define OUT_OF_STEP 1.5
#define FEW_CHANGES 0.3   // a change fades to this in six windows, and many in thirteen
#define SOONEST_PERIODS 6 // a pilot joins two gaps, which must not be most of the run

enum { FULL_WINDOWS = 2 }; // for each of the pilot's

bool pilot_sees_change(double before, double after)
{
	return fmax(before, after) >= LEAST_RATE && fmax(before, after) > OUT_OF_STEP * fmin(before, after);
}

void pilot_note_window(struct piloting *piloting, double reference_calls, bool has_changed)
{
	piloting->changes = MEMORY * piloting->changes + has_changed;
	piloting->reference_calls = fmax(MEMORY * piloting->reference_calls, reference_calls);
	piloting->windows++;
}

// The one with the fewest calls leaves the least of the cost unseen.
struct probe_state *pilot_choose(struct piloting *piloting, struct probe_state *const *members, size_t count,
				 double periods)
{
	if (piloting->reference_calls >= ENOUGH_REFERENCE_CALLS || piloting->windows < FULL_WINDOWS ||
	    piloting->changes > FEW_CHANGES || periods < SOONEST_PERIODS)
		return NULL;
	struct probe_state *pilot = NULL;
	double all = 0;
	for (size_t i = 0; i < count; i++) {
		const struct demand *demand = &members[i]->demand;
		// One that is joining or leaving waits for a full window.
		if (!demand->is_windowed || !members[i]->estimate.in_gap || isnan(demand->rate))
			return NULL;
		all += demand->rate;
		if (demand->rate >= LEAST_RATE && (!pilot || demand->rate < pilot->demand.rate))
			pilot = members[i];
	}
	if (!pilot || pilot->demand.rate > GREATEST_SHARE * all)
		return NULL;
	piloting->windows = 0;
	return pilot;
}
