// formats.h: a table as text, CSV or JSON. Whatever bytes its cells hold, they stay text.
#pragma once

#include <stdio.h>

#include "report/table.h"

struct format {
	const char *name;
	void (*write)(const struct table *table, FILE *out);
};

struct error *format_find(const char *name, const struct format **format);

// Aligned, in the units of readable.h, and made to fit if `out` is a terminal. Beside a column X or X_s, a
// false X_exact marks its value as an estimate with ~, and the text of X_mark follows it. Columns that are
// null throughout are left out.
void table_write_text(const struct table *table, FILE *out);

// Just its heading and rows, fitted to `width` columns unless that is 0.
void table_write_rows(const struct table *table, size_t width, bool bold, FILE *out);

// A JSON string of valid UTF-8 that is also safe inside an HTML script element.
void json_write_string(const char *text, FILE *out);
void json_write_cell(const struct cell *cell, bool is_flag, FILE *out);
