#include "collect/probes/phases.h"

#include <math.h>

#define FEWEST_CALLS 20 // in a beat; fewer come and go by chance
#define STEP 4          // the factor by which a function's rate must change
#define FEWEST_STEPS 3
#define LEAST_SHARE 0.08 // of the busy functions

void phases_compare(struct phase_watch *watch, double before, double after, double span)
{
	if (fmax(before, after) * span < FEWEST_CALLS)
		return;
	watch->busy++;
	watch->risen += after > STEP * before;
	watch->fallen += before > STEP * after;
}

// A function that starts shows at once, and one that stops only once most of a beat has passed without it.
void phases_end_beat(struct phase_watch *watch, double now, double span)
{
	bool changed = watch->risen + watch->fallen >= fmax(FEWEST_STEPS, LEAST_SHARE * watch->busy);
	if (changed && !watch->just_changed) {
		watch->changes++;
		watch->changed = now - (watch->risen >= FEWEST_STEPS ? span / 2 : span);
	}
	watch->just_changed = changed && !watch->just_changed;
	watch->busy = watch->risen = watch->fallen = 0;
}

double phases_take_change(struct phase_watch *watch)
{
	unsigned changes = watch->changes;
	watch->changes = 0;
	return changes == 1 ? watch->changed : NAN;
}
