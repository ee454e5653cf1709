#include "report/layout.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/readable.h"
#include "report/terminal.h"

enum { NARROWEST_TEXT = 12, READABLE_TEXT = 24 };

static char *render_number(const struct table *table, size_t row, size_t index)
{
	static const char *const identifiers[] = {
		"*pid", "tid", "id", "line", "*_line", "*rank", "run", NULL
	};
	const struct column *column = &table->columns.items[index];
	const struct cell *cell = table_cell(table, row, index);
	if (column->is_flag)
		return estrdup(cell_number(cell) != 0 ? "yes" : "no");
	if (cell->kind == CELL_INTEGER && matches_any(column->name, identifiers))
		return eformat("%" PRId64, cell->integer);
	if (cell->kind == CELL_INTEGER && imaxabs(cell->integer / 2) >> 52) // A double would round it.
		return estrdup(format_count(cell->integer).text);
	return estrdup(readable_number(table, row, index, cell_number(cell)).text);
}

static int find_companion(const struct table *table, const char *name, const char *suffix)
{
	int stem = (int)strlen(name) - (ends_with(name, "_s") ? 2 : 0);
	scoped(mem) char *companion = eformat("%.*s%s", stem, name, suffix);
	return table_find_column(table, companion);
}

static enum column_style style_of_text(const struct column *column)
{
	static const char *const prose[] = { "message", "notices", "description", "not_*", NULL };
	return column->is_figure ? STYLE_FIGURE : matches_any(column->name, prose) ? STYLE_PROSE : STYLE_NAME;
}

static size_t width_of(const char *text)
{
	return text ? text_columns(text, text + strlen(text)) : 0;
}

// Unless it has nothing to show.
static void add_column(struct layout *layout, const struct table *table, size_t index)
{
	const struct column *column = &table->columns.items[index];
	int exact = find_companion(table, column->name, "_exact"),
	    mark = find_companion(table, column->name, "_mark");
	struct laid_column laid = { .source = column, .width = width_of(column->name) };
	bool any = !table_rows(table), is_unit = !strcmp(column->name, "unit");
	for (size_t row = 0; row < table_rows(table); row++) {
		const struct cell *cell = table_cell(table, row, index);
		char *text = NULL;
		if (cell->kind == CELL_TEXT) {
			text = is_unit && readable_shows_unit(table, row) ? NULL : text_printable(cell->text);
			laid.style = style_of_text(column);
		} else if (cell->kind != CELL_NULL) {
			bool estimate = exact >= 0 && cell_number(table_cell(table, row, exact)) == 0;
			bool marked = mark >= 0 && table_cell(table, row, mark)->kind == CELL_TEXT;
			scoped(mem) char *number = render_number(table, row, index);
			scoped(mem) char *suffix =
				text_printable(marked ? table_cell(table, row, mark)->text : "");
			text = eformat("%s%s%s", estimate ? "~" : "", number, suffix);
			layout->has_estimates |= estimate;
		}
		any |= text && *text;
		laid.width = MAX(laid.width, width_of(text));
		vec_push(&laid.cells, text);
	}
	if (any)
		vec_push(&layout->columns, laid);
	else
		drop_strings(&laid.cells);
}

struct layout layout_of(const struct table *table)
{
	struct layout layout = { 0 };
	size_t chosen = table->text_columns.count;
	for (size_t i = 0; i < (chosen ?: table->columns.count); i++)
		add_column(&layout, table, chosen ? table->text_columns.items[i] : i);
	return layout;
}

void drop_layout(struct layout *layout)
{
	vec_each (column, &layout->columns)
		drop_strings(&column->cells);
	vec_free(&layout->columns);
	vec_free(&layout->left_out);
}

// Where something is can be told from fewer letters than what it is.
static size_t readable_width(const struct laid_column *column)
{
	static const char *const places[] = { "*module", "device", "command", "thread", "host", NULL };
	return matches_any(column->source->name, places) ? NARROWEST_TEXT : READABLE_TEXT;
}

// With no text column wider than `most`, or than it takes to be readable if that is less.
static size_t width_needed(const struct layout *layout, size_t most)
{
	size_t total = 0;
	vec_each (column, &layout->columns) {
		size_t limit = most == SIZE_MAX ? most : MIN(most, readable_width(column));
		total += COLUMN_GAP +
			 (column->style == STYLE_FIGURE ? column->width : MIN(column->width, limit));
	}
	return total ? total - COLUMN_GAP : 0;
}

static struct laid_column *first_spare(const struct layout *layout)
{
	struct laid_column *first = NULL;
	vec_each (column, &layout->columns)
		if (column->source->spare > 0 && (!first || column->source->spare < first->source->spare))
			first = column;
	return first;
}

// The first column stays.
static struct laid_column *last_figure(const struct layout *layout)
{
	struct laid_column *last = NULL;
	vec_each (column, &layout->columns)
		if (column > layout->columns.items && column->style == STYLE_FIGURE &&
		    column->source->spare != NEVER_SPARE)
			last = column;
	return last;
}

static void leave_out(struct layout *layout, struct laid_column *column)
{
	vec_push(&layout->left_out, column->source->name);
	drop_strings(&column->cells);
	memmove(column, column + 1,
		(layout->columns.items + --layout->columns.count - column) * sizeof(*column));
}

static struct laid_column *roomiest_text(const struct layout *layout)
{
	struct laid_column *roomiest = NULL;
	vec_each (column, &layout->columns)
		if (column->style != STYLE_FIGURE && column->width > NARROWEST_TEXT &&
		    (!roomiest ||
		     column->width * readable_width(roomiest) > roomiest->width * readable_width(column)))
			roomiest = column;
	return roomiest;
}

void layout_fit(struct layout *layout, size_t available)
{
	struct laid_column *column;
	while (width_needed(layout, READABLE_TEXT) > available && (column = first_spare(layout)))
		leave_out(layout, column);
	while (width_needed(layout, NARROWEST_TEXT) > available && (column = last_figure(layout)))
		leave_out(layout, column);
	vec_each (text, &layout->columns)
		if (text->style != STYLE_FIGURE)
			text->width = MIN(text->width, available);
	for (size_t total = width_needed(layout, SIZE_MAX);
	     total > available && (column = roomiest_text(layout)); total--)
		column->width--;
}
