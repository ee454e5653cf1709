// table.h: rows and columns, as every report, export and listing sees a view.
#pragma once

#include "base/vec.h"
#include "profile/profile.h"

enum cell_kind { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT };

struct cell {
	enum cell_kind kind;
	union {
		int64_t integer;
		double real; // always finite
		char *text;  // owned by the table; any bytes
	};
};

enum { NEVER_SPARE = -1 };

struct column {
	char *name;
	bool is_flag;   // true or false
	bool is_figure; // its text is a number with a unit
	int spare;      // if above 0, its turn to be left out of a table that is too wide
};

typedef VEC(size_t) columns_t;

// Zero-initialised it is empty. Add all columns, then cells row by row.
struct table {
	VEC(struct column) columns;
	VEC(struct cell) cells;
	columns_t text_columns; // those that text output shows; all if empty
	bool as_record;         // text output puts each column on its own line
};

struct function_filter {
	// `module` is NULL where the view has none.
	bool (*keeps)(void *context, const char *name, const char *module);
	void *context;
	const char *pattern; // for messages, if there is just one
};

struct view_request {
	const char *view;
	const char *sort; // a column: numbers descend, text ascends. NULL keeps the view's order.
	const struct function_filter *function; // over the column function, or else name; NULL keeps all
	long top;                               // 0 for all rows
};

struct error *table_from_view(struct profile *profile, const struct view_request *request,
			      struct table *table);
struct error *table_from_query(struct profile *profile, const char *sql, struct table *table);

void table_add_column(struct table *table, const char *name);
// The list ends with NULL.
void table_add_columns(struct table *table, const char *const *names);
void table_add_integer(struct table *table, int64_t integer);
void table_add_real(struct table *table, double real);      // NAN is null
void table_add_text(struct table *table, const char *text); // copied; NULL is null
void drop_table(struct table *table);

// -1 if there is none.
int table_find_column(const struct table *table, const char *name);

static inline size_t table_rows(const struct table *table)
{
	return table->columns.count ? table->cells.count / table->columns.count : 0;
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column)
{
	return &table->cells.items[row * table->columns.count + column];
}

// A null cell if there is no such column.
const struct cell *table_cell_named(const struct table *table, size_t row, const char *column);
// NAN if it is not a number.
double cell_number(const struct cell *cell);
