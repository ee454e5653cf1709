#include "collect/devices/activity.h"

#include <math.h>
#include <string.h>

#include "base/invariant.h"

#define SHORTEST_INTERVAL_S 0.001

static void double_intervals(struct activity *activity)
{
	__auto_type intervals = activity->intervals;
	for (int i = 0; i < ACTIVITY_INTERVALS / 2; i++) {
		intervals[i].kernel_s = intervals[2 * i].kernel_s + intervals[2 * i + 1].kernel_s;
		intervals[i].transfer_s = intervals[2 * i].transfer_s + intervals[2 * i + 1].transfer_s;
	}
	memset(intervals + ACTIVITY_INTERVALS / 2, 0, sizeof(activity->intervals) / 2);
	activity->interval_s *= 2;
}

void activity_add(struct activity *activity, bool is_kernel, double start, double end)
{
	INVARIANT(isfinite(start) && isfinite(end));
	if (activity->interval_s == 0)
		activity->interval_s = SHORTEST_INTERVAL_S;
	while (end >= activity->interval_s * ACTIVITY_INTERVALS)
		double_intervals(activity);
	start = fmax(start, 0);
	for (int i = (int)(start / activity->interval_s); start < end && i < ACTIVITY_INTERVALS; i++) {
		double until = fmin(end, (i + 1) * activity->interval_s);
		*(is_kernel ? &activity->intervals[i].kernel_s : &activity->intervals[i].transfer_s) +=
			until - start;
		start = until;
	}
}
