// layout.h: a table's cells as text, in columns whose widths fit a terminal.
#pragma once

#include "report/table.h"

enum { COLUMN_GAP = 2 };

enum column_style {
	STYLE_FIGURE, // flush right, and never cut
	STYLE_NAME,   // cut short
	STYLE_PROSE,  // wrapped
};

struct laid_column {
	const struct column *source;
	strings_t cells; // printable; NULL where there is no value
	size_t width;
	enum column_style style;
};

struct layout {
	VEC(struct laid_column) columns;
	VEC(const char *) left_out; // for lack of room
	bool has_estimates;
};

// Each column is as wide as its widest cell.
struct layout layout_of(const struct table *table);
// Leaves out spare columns sooner than cut names to a stump, and other figures only when nothing else helps.
void layout_fit(struct layout *layout, size_t available);
void drop_layout(struct layout *layout);
