// judge.h: whether a technique changes a counter. Pure: numbers in, numbers out. docs/check.md has the
// method.
#pragma once

#include <stddef.h>

enum verdict { VERDICT_INCONCLUSIVE, VERDICT_VALID, VERDICT_PERTURBED, VERDICT_UNAVAILABLE };

extern const char *const verdict_names[];

// Fewer blocks than this give no interval.
enum { FEWEST_BLOCKS = 3 };

// A counter's values in one block: three runs made close together, in a random order.
struct block {
	double baselines[2], measured;
};

struct criteria {
	double margin;      // a change of at most this share of the baseline counts as none
	double floor;       // and so does one of at most this much, in the counter's unit
	size_t comparisons; // in the whole table, which shares one chance of a false "perturbed"
};

// In the counter's unit; NAN where there are too few blocks.
struct judgement {
	enum verdict verdict;
	size_t blocks;
	double baseline, measured, low, high; // typical values, and the 90% interval of `measured`
	double tolerance;
	double noise;         // the standard deviation of a baseline run
	double blocks_wanted; // to tell no change from twice the tolerance; it follows from the spread alone
	double blocks_to_settle; // if the estimate is right. NAN unless the verdict is inconclusive.
};

struct judgement judge(const struct block *blocks, size_t count, const struct criteria *criteria);
