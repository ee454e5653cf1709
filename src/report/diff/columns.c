#include "report/diff/columns.h"

#include <string.h>

#include "base/text.h"
#include "profile/views.h"

// Text that describes a row, and may differ between two runs of the same thing.
static const char *const remarks[] = { "not_*",  "message", "description", "verdict", "evidence", "*_mark",
				       "*_from", "*_clock", "host",        "level",   "unit",     NULL };
static const char *const numeric_keys[] = { "line", "rank", "depth", NULL };
static const char *const unmeasured[] = { "id",     "*pid",    "tid",   "run",    "parent",  "*_rank",
					  "low",    "high",    "*_low", "*_high", "*_low_s", "*_high_s",
					  "time_s", "start_s", "end_s", NULL };
static const char *const favourites[] = { "self_s", "total_s", "device_s", "seconds", "saving_s",
					  "wall_s", "cpu_s",   "added_s",  "Ir",      "value",
					  "ratio",  "calls",   NULL };

static bool holds(const struct table *table, size_t column, enum cell_kind kind)
{
	for (size_t row = 0; row < table_rows(table); row++)
		if (table_cell(table, row, column)->kind == kind)
			return true;
	return false;
}

static bool holds_numbers(const struct table *table, size_t column)
{
	return holds(table, column, CELL_INTEGER) || holds(table, column, CELL_REAL);
}

static bool contains(const columns_t *columns, size_t wanted)
{
	vec_each (column, columns)
		if (*column == wanted)
			return true;
	return false;
}

columns_t key_columns(const struct embedded_file *view, const struct table *before, const struct table *after)
{
	columns_t keys = { 0 };
	scoped(strings) strings_t declared = view_attribute_list(view, "key");
	vec_each (name, &declared)
		if (table_find_column(after, *name) >= 0)
			vec_push(&keys, table_find_column(after, *name));
	if (keys.count || after->as_record)
		return keys;
	for (size_t column = 0; column < after->columns.count; column++) {
		const char *name = after->columns.items[column].name;
		bool is_text = holds(before, column, CELL_TEXT) || holds(after, column, CELL_TEXT);
		if (is_text ? !matches_any(name, remarks) : matches_any(name, numeric_keys))
			vec_push(&keys, column);
	}
	return keys;
}

static bool bring_to_front(columns_t *columns, int wanted)
{
	vec_each (column, columns)
		if ((int)*column == wanted) {
			memmove(columns->items + 1, columns->items,
				(column - columns->items) * sizeof(*column));
			columns->items[0] = wanted;
			return true;
		}
	return false;
}

columns_t measured_columns(const struct embedded_file *view, const struct table *before,
			   const struct table *after, const columns_t *keys)
{
	columns_t measured = { 0 };
	for (size_t column = 0; column < after->columns.count; column++) {
		const struct column *about = &after->columns.items[column];
		if (!about->is_flag && !contains(keys, column) && !matches_any(about->name, unmeasured) &&
		    (holds_numbers(before, column) || holds_numbers(after, column)))
			vec_push(&measured, column);
	}
	if (bring_to_front(&measured, table_find_column(after, view_attribute(view, "compare").text)))
		return measured;
	// A column that only one side has measured compares nothing.
	for (const char *const *name = favourites; *name; name++) {
		int column = table_find_column(after, *name);
		if (column >= 0 && (holds_numbers(before, column) || !table_rows(before)) &&
		    (holds_numbers(after, column) || !table_rows(after)) && bring_to_front(&measured, column))
			break;
	}
	return measured;
}

int companion_column(const struct table *table, size_t column, const char *suffix)
{
	const char *name = table->columns.items[column].name;
	int stem = (int)strlen(name) - (ends_with(name, "_s") ? 2 : 0);
	scoped(mem) char *plain = eformat("%.*s_%s", stem, name, suffix);
	scoped(mem) char *timed = eformat("%s_s", plain);
	const char *candidates[] = { plain, timed, strcmp(name, "ratio") ? "" : suffix };
	int found = -1;
	for (size_t i = 0; found < 0 && i < COUNT_OF(candidates); i++)
		found = table_find_column(table, candidates[i]);
	return found;
}

bool mixes_units(const struct table *table)
{
	return table->as_record || table_find_column(table, "unit") >= 0 ||
	       table_find_column(table, "counter") >= 0;
}

bool column_adds_up(const struct table *table, size_t column)
{
	static const char *const relative[] = { "total*",  "*mean*",     "min*",   "max*",
						"median*", "p99*",       "*_pct",  "*ratio",
						"*_per_*", "imbalance*", "wall_s", NULL };
	return !mixes_units(table) && !matches_any(table->columns.items[column].name, relative);
}
