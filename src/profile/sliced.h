// sliced.h: sums by key and by slice of time, for the tables of schema/sliced.sql.
//
// A series is one key's sums, and has a cell for each slice in which it got anything. All series share their
// slices, which double in width whenever there are too many of them, or too many cells. Totals stay whole.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

enum { MOST_TIME_SLICES = 256, FEWEST_TIME_SLICES = 8 };

struct series_key {
	int64_t parts[4];
};

struct series {
	struct series_key key;
	double from_s, until_s;
	VEC(double) cells; // in order; each is its slice's number, and then its figures
};

// Start with the first three, or four.
struct sliced {
	size_t figures;    // in a cell
	int64_t step_us;   // a slice's width
	size_t most_cells; // exceeded only where FEWEST_TIME_SLICES need more
	// Readies figures that do not simply add up: slice 2N + 1 is about to be added to slice 2N.
	void (*before_widening)(struct sliced *sliced);

	VEC(struct series *) series;
	// Private.
	struct map by_key;
	size_t cell_count;
	double from_s, until_s;
};

// Added if need be. It stays where it is.
struct series *sliced_series(struct sliced *sliced, struct series_key key);
// Shares the amounts, one for each figure, evenly over a stretch of time, which may be a moment.
void sliced_add(struct sliced *sliced, struct series *series, double from_s, double until_s,
		const double *amounts);
// `other` has slices of the same width, and as many figures.
void sliced_add_series(struct sliced *sliced, struct series *series, const struct series *other);

#define series_each_cell(cell, sliced, series)                                                               \
	for (double *cell = (series)->cells.items;                                                           \
	     cell && cell < (series)->cells.items + (series)->cells.count; cell += 1 + (sliced)->figures)

// Its figures in the last slice in which it got anything, which must exist. The slice's number is before
// them.
static inline double *series_latest(const struct sliced *sliced, const struct series *series)
{
	return series->cells.items + series->cells.count - sliced->figures;
}

// Of counts that were read only so often, narrower slices would claim more than is known.
void sliced_widen_towards(struct sliced *sliced, double seconds);

// The ranks of a job share the room in its profile. This is how many there are, or 1.
int64_t sliced_job_ranks(struct profile *profile);
// Widens the slices until they fit in one of so many shares of that room. False if too few would be left.
bool sliced_fit(struct sliced *sliced, int64_t shares);

// Runs the statement, a literal, with the key's columns and then the four that end each table.
#define sliced_write(sliced, series, profile, sql, ...)                                                      \
	do {                                                                                                 \
		scoped(mem) char *slices_ = sliced_json(sliced, series);                                     \
		if ((series)->cells.count)                                                                   \
			profile_write(profile, sql, __VA_ARGS__, (series)->from_s, (series)->until_s,        \
				      (sliced)->step_us, slices_);                                           \
	} while (0)

// Figures are rounded so that each one's sum up to any slice is the nearest whole number.
char *sliced_json(const struct sliced *sliced, const struct series *series);
void drop_sliced(struct sliced *sliced);
