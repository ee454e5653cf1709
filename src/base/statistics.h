// statistics.h: what repeated runs tell of a figure, when some of them are outliers.
#pragma once

#include <stddef.h>

// Gives the trimmed mean, and pulls the values that were trimmed in to the nearest that were not.
double winsorize(double *values, size_t count);
// The standard error of a trimmed mean, from the winsorized values (Yuen). NAN for one value.
double trimmed_error(const double *values, size_t count);
// Its degrees of freedom.
size_t trimmed_freedom(size_t count);

// The value that Student's |T| exceeds with this probability. `freedom` is at least 1.
double student_critical(double probability, size_t freedom);
