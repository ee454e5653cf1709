// columns.h: the part that each column of a view plays when two profiles are compared.
//
// Names decide. A view for which they decide wrongly says so in its header:
//   -- key: a, b    the columns that name a row
//   -- compare: x   the column that is compared unless the user chooses another
#pragma once

#include "base/embedded.h"
#include "report/table.h"

// The two tables are the same view of two profiles.
columns_t key_columns(const struct embedded_file *view, const struct table *before,
		      const struct table *after);
// Those that hold measurements, the default one first. Bounds, flags and ids are not among them.
columns_t measured_columns(const struct embedded_file *view, const struct table *before,
			   const struct table *after, const columns_t *keys);
// For X or X_s, the column X_SUFFIX or X_SUFFIX_s; -1 if there is none.
int companion_column(const struct table *table, size_t column, const char *suffix);
// Whether the sum of the column over all rows means anything.
bool column_adds_up(const struct table *table, size_t column);
// Whether rows are in different units, so that only their relative changes compare.
bool mixes_units(const struct table *table);
