#include "report/readable.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static const char *unit_of_row(const struct table *table, size_t row)
{
	const struct cell *unit = row < table_rows(table) ? table_cell_named(table, row, "unit") : NULL;
	return unit && unit->kind == CELL_TEXT ? unit->text : "";
}

bool readable_shows_unit(const struct table *table, size_t row)
{
	return matches_any(unit_of_row(table, row), (const char *const[]){ "s", "ns", "bytes", NULL });
}

static const char *unit_of(const struct table *table, size_t row, const char *column)
{
	static const char *const readings[] = { "value", "self", "total", "baseline", "measured", NULL };
	if (ends_with(column, "_s") || !strcmp(column, "seconds"))
		return "s";
	if (ends_with(column, "_pct"))
		return "percent";
	if (matches_any(column, (const char *const[]){ "*bytes", "*bytes_low", "*bytes_high", NULL }))
		return "bytes";
	return matches_any(column, readings) && readable_shows_unit(table, row) ? unit_of_row(table, row)
										: "";
}

struct quantity readable_number(const struct table *table, size_t row, size_t column, double number)
{
	const char *unit = unit_of(table, row, table->columns.items[column].name);
	if (!strcmp(unit, "s") || !strcmp(unit, "ns"))
		return format_duration(*unit == 'n' ? number * 1e-9 : number);
	if (!strcmp(unit, "bytes"))
		return format_size(number);
	if (!*unit && fabs(number) < 1e18 && (number == rint(number) || fabs(number) >= 1e4))
		return format_count(llround(number));
	struct quantity quantity;
	snprintf(quantity.text, sizeof(quantity.text), *unit ? "%.1f%%" : "%.4g", number);
	return quantity;
}
