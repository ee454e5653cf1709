// activity.h: how much of each interval of a run a device spent on kernels and on transfers. Pure.
#pragma once

#include <stdbool.h>

enum { ACTIVITY_INTERVALS = 1024 };

// Zero-initialised it is empty. The intervals start at time 0, and double in length as the run outgrows them.
struct activity {
	double interval_s;
	struct {
		double kernel_s, transfer_s;
	} intervals[ACTIVITY_INTERVALS];
};

// The times must be finite.
void activity_add(struct activity *activity, bool is_kernel, double start, double end);
