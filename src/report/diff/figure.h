// figure.h: a number in a view, with what is known of its error.
#pragma once

#include "report/table.h"

#define NO_ROW SIZE_MAX

// NAN where it was not measured. Without an interval, both bounds are the value.
struct figure {
	double value, low, high;
	double samples; // above 0 if the interval follows from this count
	bool exact;
	const char *source; // the view's X_from, such as probes or samples; may be NULL
};

// Beside a column X or X_s, a view may have X_exact, the 95% bounds X_low and X_high, or the count X_samples.
struct figure_reader {
	const struct table *table;
	int value, exact, low, high, samples, source; // columns, or -1
	double period;                                // what a sample stands for on average, or 0
};

struct figure_reader figure_reader(const struct table *table, size_t column);
// NO_ROW gives 0, which among sampled figures is an estimate too.
struct figure figure_read(const struct figure_reader *reader, size_t row);
// A sum starts as { .exact = true }.
void figure_add(struct figure *sum, const struct figure *part);
