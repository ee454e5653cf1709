// control.h: shares an allowance of time among a process's probes. Pure: numbers in, numbers out.
//
// Counting is some thirty times cheaper than timing, so exact counts come first. If they do not all fit, the
// cheapest functions stay exact, and the rest are counted together in windows. Timing gets what is left:
// every call of the rare functions, and an equal number of calls of each of the others.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum presence {
	PRESENT,  // counts every call
	WINDOWED, // counts part of the time
	REMOVED,  // for good
};

struct demand {
	double rate;       // calls a second on the busiest thread, while the probe is in
	double count_cost; // seconds a call
	double mean_s;     // NAN if unknown
	bool can_time, can_window, can_remove;

	// As they are, and then as they should be.
	enum presence presence;
	uint8_t stride; // time one call in 2^stride
	bool guides;    // it is hot, but stays in to tell what the windowed ones miss: see pace.h
};

struct allowance {
	double rate;                // seconds a second
	double switching;           // the part of it that windows take by opening and closing
	double least_windowed_load; // a probe that costs less a second is cheaper left in than switched
	double reserve;             // seconds that may be spent beyond it, once
	double timing_cost;         // of a timed call, if there are many
	double observer_cost;       // on top, however many
};

// Gives the share of the time that windows may be open.
double control_decide(struct demand *demands, size_t count, const struct allowance *allowance);
