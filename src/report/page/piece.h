// piece.h: a table as an inert script element, which web/lib/profile.js reads.
//
// It holds JSON, column by column; a large one is gzipped and in base64.
#pragma once

#include <stdio.h>

#include "report/table.h"

// Writes the first `most_rows` rows, and nothing at all for an empty table. `name` and `description` are
// tare's own words.
void piece_write(const char *name, const char *description, const struct table *table, size_t most_rows,
		 FILE *out);
