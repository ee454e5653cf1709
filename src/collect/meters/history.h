// history.h: a meter's cumulative energy over time, and so the energy of any interval. Pure.
#pragma once

#include "base/vec.h"

enum { MOST_READINGS = 2048 };

struct reading {
	double time, joules;
};

// Zero-initialised it is empty. When it is full, all but the latest readings are thinned; totals stay exact.
typedef VEC(struct reading) history_t;

// Times must rise.
void history_add(history_t *history, double time, double joules);
// Takes power to be constant between readings, and beyond the first and last. NAN with fewer than two.
double history_between(const history_t *history, double start, double end);
