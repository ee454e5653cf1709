#include "govern/phases.h"

#include <math.h>

#define FEWEST_CALLS 6.0 // in a beat, to tell a function that has stopped from one that is rare
#define OUT_OF_STEP 3.0
#define TURNED_SHARE 0.25 // of the signs

static bool is_out_of_step(double a, double b)
{
	return fmax(a, b) > OUT_OF_STEP * fmin(a, b);
}

// Since the last window, or else since the last beat.
static bool has_turned(struct phase_sign *const *signs, size_t count, double beat_s, bool since_window)
{
	double telling = 0, turned = 0;
	for (size_t i = 0; i < count; i++) {
		double then = since_window ? signs[i]->seen : signs[i]->last;
		bool tells = fmax(then, signs[i]->now) * beat_s >= FEWEST_CALLS;
		telling += tells;
		turned += tells && is_out_of_step(then, signs[i]->now);
	}
	return turned > TURNED_SHARE * telling;
}

// Work that changes from beat to beat is no phase: windows at random times stand for it.
void phases_observe(struct phases *phases, struct phase_sign *const *signs, size_t count, double beat_s)
{
	if (has_turned(signs, count, beat_s, false)) {
		phases->missed_s += phases->novel_s;
		phases->novel_s = 0;
	} else if (!phases->was_watched && has_turned(signs, count, beat_s, true)) {
		phases->novel_s += beat_s;
	}
	for (size_t i = 0; i < count; i++) {
		signs[i]->seen = phases->was_watched ? signs[i]->last : signs[i]->seen;
		signs[i]->last = signs[i]->now;
	}
	phases->was_watched = false;
}

double phases_end_gap(struct phases *phases, bool has_window)
{
	double missed_s = phases->missed_s + (has_window ? 0 : phases->novel_s);
	*phases = (struct phases){ .was_watched = true };
	return missed_s;
}
