// diff.h: one view of two profiles, matched row by row and compared in one column.
//
// Rows match by their key columns. Those left over match without their module, so that a renamed program
// still compares. Several rows with one key match in the view's order.
#pragma once

#include <stdio.h>

#include "profile/repeats.h"
#include "report/diff/columns.h"
#include "report/diff/figure.h"

enum verdict {
	VERDICT_SAME,
	VERDICT_CHANGED,
	VERDICT_WITHIN_INTERVALS,
	VERDICT_WITHIN_NOISE, // of several runs
	VERDICT_OTHER_CLOCK,  // one is elapsed time from probes, the other CPU time from samples
	VERDICT_NEW,          // the row's absence counts as 0
	VERDICT_GONE,
	VERDICT_NOT_MEASURED,
};

struct row_pair {
	size_t before, after; // either may be NO_ROW
};

struct change {
	struct row_pair rows;
	size_t column;
	struct figure before, after;
	enum verdict verdict;
	double size; // what changes are ordered by
};

typedef VEC(struct row_pair) row_pairs_t;

// The view of one of a profile's repeats.
struct run_table {
	struct table table;
	row_pairs_t rows; // for each row of the whole profile's table, `before` is the one here
};

typedef VEC(struct run_table) run_tables_t;

struct diff {
	struct table before, after;
	run_tables_t before_runs, after_runs; // if there are any, the figures come from these
	columns_t keys, measured;
	row_pairs_t pairs;
	VEC(struct change) changes; // largest first
};

// Takes `view` and `function` from the request.
struct error *diff_match(struct profile *before, struct profile *after, const struct view_request *request,
			 struct diff *diff);
// Has the typical run compared, where a profile holds several.
struct error *diff_match_repeats(const repeats_t *before, const repeats_t *after,
				 const struct view_request *request, struct diff *diff);
// Replaces the changes. NULL is the view's default column, or every column of a view of one record.
struct error *diff_compare(struct diff *diff, const char *column);
void drop_diff(struct diff *diff);

// The change of the column's sum. False where that means nothing.
bool diff_total(const struct diff *diff, struct change *total);
// Infinite from 0.
double change_share(const struct change *change);

// The first `top` changes, or all for 0, with the columns that docs/diff.md lists.
void diff_to_table(const struct diff *diff, long top, struct table *table);
// For people: in units, and without the rows that are the same.
void diff_write_text(const struct diff *diff, long top, FILE *out);
// "self_s of solve app: 1.20 s -> 1.50 s (+25.0%)". The caller frees it.
char *change_describe(const struct diff *diff, const struct change *change);
