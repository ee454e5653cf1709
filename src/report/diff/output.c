// A comparison as a table for programs, and as text for people.
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "report/diff/diff.h"
#include "report/formats.h"
#include "report/readable.h"

static const char *const verdicts[] = {
	[VERDICT_SAME] = "same",
	[VERDICT_CHANGED] = "changed",
	[VERDICT_WITHIN_INTERVALS] = "within intervals",
	[VERDICT_WITHIN_NOISE] = "within noise",
	[VERDICT_OTHER_CLOCK] = "other clock",
	[VERDICT_NEW] = "new",
	[VERDICT_GONE] = "gone",
	[VERDICT_NOT_MEASURED] = "not measured",
};

static const char *column_name(const struct diff *diff, size_t column)
{
	return diff->after.columns.items[column].name;
}

static const struct cell *naming_cell(const struct diff *diff, const struct change *change, size_t column)
{
	return change->rows.after != NO_ROW ? table_cell(&diff->after, change->rows.after, column)
					    : table_cell(&diff->before, change->rows.before, column);
}

static void add_key_columns(const struct diff *diff, struct table *table)
{
	vec_each (key, &diff->keys)
		table_add_column(table, column_name(diff, *key));
}

static void add_key_cells(const struct diff *diff, const struct change *change, struct table *table)
{
	vec_each (key, &diff->keys) {
		const struct cell *cell = naming_cell(diff, change, *key);
		if (cell->kind == CELL_TEXT)
			table_add_text(table, cell->text);
		else
			vec_push(&table->cells, *cell);
	}
}

static void add_figure_details(const struct figure *figure, struct table *table)
{
	bool known = !isnan(figure->value);
	table_add_real(table, known ? (double)figure->exact : NAN);
	table_add_real(table, known && (figure->exact || figure->low < figure->high) ? figure->low : NAN);
	table_add_real(table, known && (figure->exact || figure->low < figure->high) ? figure->high : NAN);
}

void diff_to_table(const struct diff *diff, long top, struct table *table)
{
	static const char *const names[] = { "column",      "before",      "after",        "change",
					     "change_pct",  "verdict",     "before_exact", "before_low",
					     "before_high", "after_exact", "after_low",    "after_high" };
	add_key_columns(diff, table);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		table_add_column(table, names[i]);
		table->columns.items[table->columns.count - 1].is_flag = ends_with(names[i], "_exact");
	}
	vec_each (change, &diff->changes) {
		if (top && change - diff->changes.items == top)
			break;
		add_key_cells(diff, change, table);
		table_add_text(table, column_name(diff, change->column));
		table_add_real(table, change->before.value);
		table_add_real(table, change->after.value);
		table_add_real(table, change->after.value - change->before.value);
		table_add_real(table, 100 * change_share(change));
		table_add_text(table, verdicts[change->verdict]);
		add_figure_details(&change->before, table);
		add_figure_details(&change->after, table);
	}
}

static char *in_units(const char *prefix, const struct diff *diff, const struct change *change, double number)
{
	bool is_gone = change->rows.after == NO_ROW;
	const struct table *table = is_gone ? &diff->before : &diff->after;
	size_t row = is_gone ? change->rows.before : change->rows.after;
	return isnan(number)
		       ? estrdup("-")
		       : eformat("%s%s", prefix, readable_number(table, row, change->column, number).text);
}

enum { BEFORE, AFTER, GROWTH, SHARE, FIGURES };

static strings_t figures_in_words(const struct diff *diff, const struct change *change)
{
	double growth = change->after.value - change->before.value, share = change_share(change);
	strings_t words = { 0 };
	vec_push(&words, in_units(change->before.exact ? "" : "~", diff, change, change->before.value));
	vec_push(&words, in_units(change->after.exact ? "" : "~", diff, change, change->after.value));
	vec_push(&words, in_units(growth > 0 ? "+" : "", diff, change, growth));
	vec_push(&words, isfinite(share) ? eformat("%+.1f%%", 100 * share) : estrdup("-"));
	return words;
}

static void add_text_row(const struct diff *diff, const struct change *change, struct table *table)
{
	scoped(strings) strings_t figures = figures_in_words(diff, change);
	vec_each (figure, &figures)
		table_add_text(table, *figure);
	table_add_text(table, change->verdict == VERDICT_CHANGED ? NULL : verdicts[change->verdict]);
	table_add_text(table, diff->after.as_record ? column_name(diff, change->column) : NULL);
	add_key_cells(diff, change, table);
}

static bool is_news(const struct change *change)
{
	return change->verdict != VERDICT_SAME &&
	       !(isnan(change->before.value) && isnan(change->after.value));
}

static void write_heading(const struct diff *diff, FILE *out)
{
	struct change total;
	if (diff_total(diff, &total)) {
		scoped(mem) char *sentence = change_describe(diff, &total);
		fprintf(out, "%s\n", sentence);
	} else if (diff->changes.count && !diff->after.as_record) {
		fprintf(out, "%s\n", column_name(diff, diff->changes.items[0].column));
	}
}

void diff_write_text(const struct diff *diff, long top, FILE *out)
{
	static const char *const names[] = { "before", "after", "change", "%", "note", "column", NULL };
	scoped(table) struct table table = { 0 };
	table_add_columns(&table, names);
	add_key_columns(diff, &table);
	long differing = 0;
	bool estimates = false;
	vec_each (change, &diff->changes)
		if (is_news(change) && (++differing <= top || !top)) {
			add_text_row(diff, change, &table);
			estimates |= !change->before.exact || !change->after.exact;
		}
	write_heading(diff, out);
	if (!differing) {
		fputs(diff->changes.count ? "no differences\n" : "nothing to compare\n", out);
		return;
	}
	for (size_t column = 0; column < FIGURES; column++)
		table.columns.items[column].is_figure = true;
	int module = table_find_column(&table, "module");
	if (module >= 0)
		table.columns.items[module].spare = 1;
	table.columns.items[GROWTH].spare = 2;
	table_write_text(&table, out);
	if (top && differing > top)
		fprintf(out, "and %s smaller changes\n", format_count(differing - top).text);
	if (estimates)
		fputs("~ marks an estimate\n", out);
}

static void write_subject(const struct diff *diff, const struct change *change, FILE *out)
{
	fputs(column_name(diff, change->column), out);
	if (change->rows.before == NO_ROW && change->rows.after == NO_ROW) {
		fputs(" in all", out);
		return;
	}
	vec_each (key, &diff->keys) {
		const struct cell *cell = naming_cell(diff, change, *key);
		fputs(key == diff->keys.items ? " of" : "", out);
		if (cell->kind == CELL_TEXT)
			fprintf(out, " %s", cell->text);
		else if (cell->kind != CELL_NULL)
			fprintf(out, " %.15g", cell_number(cell));
	}
}

char *change_describe(const struct diff *diff, const struct change *change)
{
	scoped(strings) strings_t figures = figures_in_words(diff, change);
	char *sentence = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&sentence, &size);
	write_subject(diff, change, out);
	fprintf(out, ": %s -> %s", figures.items[BEFORE], figures.items[AFTER]);
	bool is_explained =
		change->verdict == VERDICT_WITHIN_INTERVALS || change->verdict == VERDICT_WITHIN_NOISE;
	if (isfinite(change_share(change)))
		fprintf(out, is_explained ? " (%s, %s)" : " (%s)", figures.items[SHARE],
			verdicts[change->verdict]);
	fclose(out);
	return sentence;
}
