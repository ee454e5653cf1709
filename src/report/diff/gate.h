// gate.h: whether a change fails a build. It does only if it is over the threshold, and more than noise.
#pragma once

#include "report/diff/diff.h"

struct rulings {
	strings_t failures; // each describes a change
	char *doubt;        // the first that the runs cannot decide, or NULL
};

// Fails unless all runs of both profiles ended alike, and both sides add up as many: less work looks faster.
struct error *gate_check_runs(struct profile *before, struct profile *after);
// Judges the column's sum and, `with_rows`, its larger rows. Fails if there is nothing to judge.
struct error *gate_judge(const struct diff *diff, double threshold, bool with_rows, struct rulings *rulings);
void drop_rulings(struct rulings *rulings);
