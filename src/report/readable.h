// readable.h: a table's numbers in the units that people read.
//
// A column's name gives its unit: *_s and seconds are times, *_pct percentages, and *bytes sizes. The
// readings of a counter are in the unit that their row names.
#pragma once

#include "base/units.h"
#include "report/table.h"

// Whether the row's unit is one that readable_number() writes after its readings.
bool readable_shows_unit(const struct table *table, size_t row);
// As a number in that place. A `row` past the last, as for a sum, has no unit of its own.
struct quantity readable_number(const struct table *table, size_t row, size_t column, double number);
