// A table for people to read.
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "report/formats.h"

enum {
	GAP = 2,
	NARROWEST_TEXT = 12,
	WIDEST_PADDING = 60, // off a terminal nothing is cut, but one long name must not push every row apart
};

struct rendered_column {
	const char *name;
	strings_t cells;
	size_t width;
	bool is_text;
};

typedef VEC(struct rendered_column) layout_t;

static void drop_layout(layout_t *layout)
{
	vec_each (column, layout)
		drop_strings(&column->cells);
	vec_free(layout);
}

static size_t characters(const char *text)
{
	size_t count = 0;
	for (; *text; count++)
		utf8_next(&text);
	return count;
}

static char *render_number(const struct column *column, const struct cell *cell)
{
	static const char *const identifiers[] = {
		"*pid", "tid", "id", "line", "*_line", "*rank", "run", NULL
	};
	const char *name = column->name;
	double number = cell_number(cell);
	if (column->is_flag)
		return estrdup(number != 0 ? "yes" : "no");
	if (ends_with(name, "_s") || !strcmp(name, "seconds"))
		return estrdup(format_duration(number).text);
	if (ends_with(name, "_pct"))
		return eformat("%.1f%%", number);
	if (ends_with(name, "bytes"))
		return estrdup(format_size(number).text);
	if (cell->kind == CELL_INTEGER)
		return matches_any(name, identifiers) ? eformat("%" PRId64, cell->integer)
						      : estrdup(format_count(cell->integer).text);
	return fabs(number) >= 1e4 && fabs(number) < 1e18 ? estrdup(format_count(llround(number)).text)
							  : eformat("%.4g", number);
}

static int find_companion(const struct table *table, const char *name, const char *suffix)
{
	int stem = (int)strlen(name) - (ends_with(name, "_s") ? 2 : 0);
	scoped(mem) char *companion = eformat("%.*s%s", stem, name, suffix);
	return table_find_column(table, companion);
}

// False if the column has nothing to show.
static bool render_column(const struct table *table, size_t index, struct rendered_column *rendered,
			  bool *estimates)
{
	const struct column *column = &table->columns.items[index];
	int exact = find_companion(table, column->name, "_exact"),
	    mark = find_companion(table, column->name, "_mark");
	*rendered = (struct rendered_column){ .name = column->name, .width = characters(column->name) };
	bool any = !table_rows(table);
	for (size_t row = 0; row < table_rows(table); row++) {
		const struct cell *cell = table_cell(table, row, index);
		char *text = NULL;
		if (cell->kind == CELL_TEXT) {
			text = text_printable(cell->text);
			rendered->is_text = true;
		} else if (cell->kind != CELL_NULL) {
			bool estimate = exact >= 0 && cell_number(table_cell(table, row, exact)) == 0;
			bool marked = mark >= 0 && table_cell(table, row, mark)->kind == CELL_TEXT;
			scoped(mem) char *number = render_number(column, cell);
			scoped(mem) char *suffix =
				text_printable(marked ? table_cell(table, row, mark)->text : "");
			text = eformat("%s%s%s", estimate ? "~" : "", number, suffix);
			*estimates |= estimate;
		}
		any |= text != NULL;
		rendered->width = MAX(rendered->width, text ? characters(text) : 0);
		vec_push(&rendered->cells, text);
	}
	return any;
}

static size_t terminal_width(FILE *out)
{
	struct winsize size;
	return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

// Takes from the widest text column until the table fits, or none has more to give.
static void shrink_to_fit(layout_t *layout, size_t available)
{
	for (;;) {
		size_t total = 0;
		struct rendered_column *widest = NULL;
		vec_each (column, layout) {
			total += column->width + GAP;
			if (column->is_text && (!widest || column->width > widest->width))
				widest = column;
		}
		if (!widest || widest->width <= NARROWEST_TEXT || total <= available + GAP)
			return;
		widest->width--;
	}
}

static void write_line(const layout_t *layout, const size_t *row, bool cut, FILE *out)
{
	int owed = 0; // spaces, written only when something follows them
	vec_each (column, layout) {
		const char *text = row ? column->cells.items[*row] : column->name;
		text = text ? text : column->is_text ? "" : "-";
		size_t length = characters(text);
		const char *end = text + strlen(text), *ellipsis = "";
		if (cut && length > column->width) {
			end = text;
			for (length = 1; length < column->width; length++)
				utf8_next(&end);
			ellipsis = "…";
		}
		int padding = (int)(column->width - MIN(length, column->width));
		owed += column->is_text ? 0 : padding;
		if (length) {
			fprintf(out, "%*s%.*s%s", owed, "", (int)(end - text), text, ellipsis);
			owed = 0;
		}
		owed += GAP + (column->is_text ? padding : 0);
	}
}

static void write_rows(layout_t *layout, size_t rows, FILE *out)
{
	size_t available = terminal_width(out);
	if (available)
		shrink_to_fit(layout, available);
	else
		vec_each (column, layout)
			column->width = MIN(column->width, WIDEST_PADDING);
	const char *no_colour = getenv("NO_COLOR");
	bool bold = isatty(fileno(out)) && !(no_colour && *no_colour);
	fputs(bold ? "\033[1m" : "", out);
	write_line(layout, NULL, available, out);
	fputs(bold ? "\033[0m\n" : "\n", out);
	for (size_t row = 0; row < rows; row++) {
		write_line(layout, &row, available, out);
		fputc('\n', out);
	}
}

static void write_record(const layout_t *layout, FILE *out)
{
	size_t width = 0;
	vec_each (column, layout)
		width = MAX(width, strlen(column->name));
	vec_each (column, layout)
		fprintf(out, "%-*s%s\n", (int)width + GAP, column->name, column->cells.items[0]);
}

void table_write_text(const struct table *table, FILE *out)
{
	scoped(layout) layout_t layout = { 0 };
	bool estimates = false, chosen = table->text_columns.count;
	for (size_t i = 0; i < (chosen ? table->text_columns.count : table->columns.count); i++) {
		struct rendered_column column;
		if (render_column(table, chosen ? table->text_columns.items[i] : i, &column, &estimates))
			vec_push(&layout, column);
		else
			drop_strings(&column.cells);
	}
	if (table->as_record && table_rows(table) == 1)
		write_record(&layout, out);
	else
		write_rows(&layout, table_rows(table), out);
	if (estimates)
		fputs("~ marks an estimate\n", out);
}
