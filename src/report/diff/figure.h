// figure.h: a number in a view, with what is known of its error.
#pragma once

#include "report/table.h"

#define NO_ROW SIZE_MAX
// That noise alone makes a change that is taken for real, either way.
#define NOISE_CHANCE 0.02

// NAN where it was not measured. Without an interval, both bounds are the value.
struct figure {
	double value, low, high;
	double samples; // above 0 if the interval follows from this count
	bool exact;
	const char *source; // the view's X_from, such as probes or samples; may be NULL
	size_t runs;        // above 0 if it is the trimmed mean of so many
	double error;       // then its standard error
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

typedef VEC(struct figure) figures_t;

// Of the runs that measured it.
struct figure figure_of_runs(const figures_t *runs);
// The difference that the variation between runs exceeds with this chance. NAN if neither has several runs.
double figures_noise(const struct figure *a, const struct figure *b, double chance);
