// A table for people to read.
#include <string.h>
#include <sys/param.h>

#include "report/formats.h"
#include "report/layout.h"
#include "report/terminal.h"

// Off a terminal nothing is cut, but one long name must not push every row apart.
enum { WIDEST_PADDING = 60 };

// Functions without a name differ only in their address, so that stays. The caller frees the result.
static char *cut_short(const char *text, size_t width)
{
	if (!*text_fitting(text, width))
		return estrdup(text);
	const char *address = strstr(text, "+0x");
	const char *tail = address && strlen(address) + 2 < width ? address : "";
	return eformat("%.*s…%s", (int)(text_fitting(text, width - 1 - strlen(tail)) - text), text, tail);
}

// The next line of a cell. Moves `*rest` past it. The caller frees the result.
static char *take_line(const struct laid_column *column, const char **rest, bool is_fitted)
{
	const char *text = *rest;
	if (is_fitted && column->style == STYLE_PROSE)
		return estrndup(text, text_next_line(rest, column->width) - text);
	*rest = "";
	return is_fitted ? cut_short(text, column->width) : estrdup(text);
}

// `rest` has what is yet to be written of each cell. Returns whether the row needs another line.
static bool write_line(const struct layout *layout, const char **rest, bool is_fitted, FILE *out)
{
	int owed = 0; // spaces, written only when something follows them
	bool goes_on = false;
	vec_each (column, &layout->columns) {
		scoped(mem) char *text = take_line(column, rest, is_fitted);
		size_t length = text_columns(text, text + strlen(text));
		int padding = (int)(column->width - MIN(length, column->width));
		owed += column->style == STYLE_FIGURE ? padding : 0;
		if (*text) {
			fprintf(out, "%*s%s", owed, "", text);
			owed = 0;
		}
		owed += COLUMN_GAP + (column->style == STYLE_FIGURE ? 0 : padding);
		goes_on |= **rest++ != '\0';
	}
	return goes_on;
}

// The heading for a NULL row. Leaves the last line open.
static void write_row(const struct layout *layout, const size_t *row, bool is_fitted, FILE *out)
{
	scoped(vec) VEC(const char *) rest = { 0 };
	vec_each (column, &layout->columns) {
		const char *absent = column->style == STYLE_FIGURE ? "-" : "";
		vec_push(&rest, (row ? column->cells.items[*row] : column->source->name) ?: absent);
	}
	while (write_line(layout, rest.items, is_fitted, out))
		fputc('\n', out);
}

static void write_rows(struct layout *layout, size_t rows, size_t available, bool bold, FILE *out)
{
	if (available)
		layout_fit(layout, available);
	else
		vec_each (column, &layout->columns)
			column->width = MIN(column->width, WIDEST_PADDING);
	fputs(bold ? "\033[1m" : "", out);
	write_row(layout, NULL, available, out);
	fputs(bold ? "\033[0m\n" : "\n", out);
	for (size_t row = 0; row < rows; row++) {
		write_row(layout, &row, available, out);
		fputc('\n', out);
	}
}

static void write_record(const struct layout *layout, FILE *out)
{
	size_t indent = 0;
	vec_each (column, &layout->columns)
		indent = MAX(indent, strlen(column->source->name) + COLUMN_GAP);
	vec_each (column, &layout->columns) {
		fprintf(out, "%-*s", (int)indent, column->source->name);
		terminal_write_wrapped(column->cells.items[0], indent, indent, out);
	}
}

static void write_footnotes(const struct layout *layout, FILE *out)
{
	char *notes = estrdup(layout->has_estimates ? "~ marks an estimate" : "");
	vec_each (name, &layout->left_out) {
		scoped(mem) char *so_far = notes;
		notes = name > layout->left_out.items
				? eformat("%s, %s", so_far, *name)
				: eformat("%s%sno room for %s", so_far, *so_far ? "; " : "", *name);
	}
	if (*notes)
		terminal_write_wrapped(notes, 0, 0, out);
	free(notes);
}

void table_write_rows(const struct table *table, size_t width, bool bold, FILE *out)
{
	scoped(layout) struct layout layout = layout_of(table);
	write_rows(&layout, table_rows(table), width, bold, out);
}

void table_write_text(const struct table *table, FILE *out)
{
	scoped(layout) struct layout layout = layout_of(table);
	if (table->as_record && table_rows(table) == 1)
		write_record(&layout, out);
	else
		write_rows(&layout, table_rows(table), terminal_width(out), terminal_has_colour(out), out);
	write_footnotes(&layout, out);
}
