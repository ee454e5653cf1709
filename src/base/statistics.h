// statistics.h: intervals of counts, and what repeated runs tell of a figure when some are outliers.
#pragma once

#include <stddef.h>

#define Z95 1.96 // standard deviations either way that hold 95% of a normal distribution

// The 95% interval of the mean behind a Poisson count.
double poisson_low(double count);
double poisson_high(double count);

// Gives the trimmed mean, and pulls the values that were trimmed in to the nearest that were not.
double winsorize(double *values, size_t count);
// The standard error of a trimmed mean, from the winsorized values (Yuen). NAN for one value.
double trimmed_error(const double *values, size_t count);
// Its degrees of freedom.
size_t trimmed_freedom(size_t count);

// The value that Student's |T| exceeds with this probability. `freedom` is at least 1.
double student_critical(double probability, size_t freedom);
