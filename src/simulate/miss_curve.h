// miss_curve.h: the misses that data references would have in one cache of each size.
#pragma once

#include "simulate/geometry.h"
#include "simulate/model.h"

enum { CURVE_MOST_POINTS = 32 };

// The analysis's state for the run.
struct curve {
	uint64_t misses[CURVE_MOST_POINTS], kept[CURVE_MOST_POINTS];
};

// Sizes double from one point to the next. False past the last.
bool curve_point(const struct model *model, unsigned point, struct geometry *geometry);
