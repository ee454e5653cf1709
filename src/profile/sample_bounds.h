// sample_bounds.h: the 95% interval of a time that so many samples add up to, as two SQL functions:
// samples_low(samples, seconds) and samples_high(samples, seconds, period). NULL samples are none, and then
// the period says what one would have stood for.
#pragma once

#include <sqlite3.h>

// Also estimate_low() and estimate_high(), rounded.
void sample_bounds_register(sqlite3 *database);

// The 95% bounds of a sum of samples that each stand for `step` at most.
double estimate_low(double value, double variance);
double estimate_high(double value, double variance, double step);
