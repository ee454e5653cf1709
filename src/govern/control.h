// control.h: shares an allowance of time among a process's probes. Pure: numbers in, numbers out.
//
// Counting is some thirty times cheaper than timing, so exact counts come first. If they do not all fit, the
// cheapest functions stay exact, and the rest are counted together in windows. Timing gets what is left:
// every call of the rare functions, and an equal number of calls of each of the others.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "govern/budget.h"

struct demand {
	double rate;   // calls a second on the busiest thread, while the probe is in; NAN until it has been
	double mean_s; // NAN if unknown
	bool can_time;

	// As they are, and then as they should be.
	bool is_windowed;
	uint8_t stride; // see wire/agent.h
};

// In seconds.
struct prices {
	struct range count;
	double exit;   // on top, for each call of a function that is timed at all
	double timing; // on top, for each call that is
	double stop;   // of the program, to switch any number of probes
	double toggle; // on top, for each
};

struct allowance {
	double rate;    // seconds a second
	double reserve; // seconds that may be spent beyond it, once
};

// A window is open for `length` seconds in each `period`, which is INFINITY if none can be afforded.
struct schedule {
	double length, period;
};

// A cost to plan with until windows correct it: the highest that is believed then overspends only so far.
double control_price(struct range cost);
// What the probes may have cost beyond the `booked` seconds is no reserve. Else counts that are dearer than
// they seem would stay in for good, on savings that are not there, and no window would ever find out.
struct allowance control_hedge(struct allowance allowance, struct range booked, struct budget *budget,
			       double now);
struct schedule control_decide(struct demand *demands, size_t count, const struct prices *prices,
			       struct allowance allowance);

// What decides when the next window opens.
struct gap_inputs {
	double age_s;       // from the first gap to this one
	bool has_returners; // probes that are to stay in again
	bool is_new_phase;  // see phases.h
	double chance;      // from -0.5 to 0.5: gaps must not fall in step with a rhythm of the program's
	bool is_first;      // and no cap forbids a window that is not yet paid for
};

double control_gap(struct schedule schedule, struct gap_inputs inputs, struct budget *budget, double now);
