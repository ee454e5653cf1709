// sample_bounds.h: the 95% interval of a time that so many samples add up to, as two SQL functions:
// samples_low(samples, seconds) and samples_high(samples, seconds, period). NULL samples are none, and then
// the period says what one would have stood for.
#pragma once

#include <sqlite3.h>

void sample_bounds_register(sqlite3 *database);
