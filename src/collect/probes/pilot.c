#include "collect/probes/pilot.h"

#include <math.h>

#define ENOUGH_REFERENCE_CALLS 2.0
#define MEMORY 0.8         // from one window to the next
#define LEAST_RATE 10000.0 // calls a second, to be measured in the shortest window
#define GREATEST_SHARE 0.6 // of all calls: the others must make a difference

enum { FULL_WINDOWS = 2 }; // for each of the pilot's

void pilot_note_window(struct piloting *piloting, double reference_calls)
{
	piloting->reference_calls = fmax(MEMORY * piloting->reference_calls, reference_calls);
	piloting->windows++;
}

// The one with the fewest calls leaves the least of the cost unseen.
struct probe_state *pilot_choose(struct piloting *piloting, struct probe_state *const *members, size_t count)
{
	if (piloting->reference_calls >= ENOUGH_REFERENCE_CALLS || piloting->windows < FULL_WINDOWS)
		return NULL;
	struct probe_state *pilot = NULL;
	double all = 0;
	for (size_t i = 0; i < count; i++) {
		const struct demand *demand = &members[i]->demand;
		if (!demand->is_windowed || isnan(demand->rate)) // It waits for a full window.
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
