#include "report/diff/diff.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/suggest.h"
#include "profile/views.h"

static uint64_t key_of(const struct diff *diff, const struct table *table, size_t row, int ignored)
{
	uint64_t key = 0;
	vec_each (column, &diff->keys) {
		const struct cell *cell = table_cell(table, row, *column);
		double number = cell_number(cell);
		if ((int)*column != ignored)
			key = hash_number(key) + (cell->kind == CELL_TEXT
							  ? hash_text(cell->text)
							  : hash_bytes(&number, sizeof(number)));
	}
	return key;
}

// Gives a partner to each pair that lacks one, from the rows of `before` that are not yet taken.
static void match_rows(struct diff *diff, bool *taken, int ignored_column)
{
	// Each key leads to a chain of rows. Links are row + 1, so that 0 ends it.
	scoped(map) struct map first = { 0 };
	scoped(mem) size_t *next = ecalloc(table_rows(&diff->before) + 1, sizeof(*next));
	for (size_t row = table_rows(&diff->before); row--;) {
		if (taken[row])
			continue;
		struct map_entry *chain =
			map_insert(&first, key_of(diff, &diff->before, row, ignored_column));
		next[row] = chain->number;
		chain->number = row + 1;
	}
	vec_each (pair, &diff->pairs) {
		if (pair->before != NO_ROW)
			continue;
		struct map_entry *chain =
			map_find(&first, key_of(diff, &diff->after, pair->after, ignored_column));
		if (chain && chain->number) {
			pair->before = chain->number - 1;
			taken[pair->before] = true;
			chain->number = next[pair->before];
		}
	}
}

struct error *diff_match(struct profile *before, struct profile *after, const struct view_request *request,
			 struct diff *diff)
{
	const struct embedded_file *view = NULL;
	const struct view_request all_rows = { .view = request->view, .function = request->function };
	TRY(view_find(request->view, &view));
	TRY(table_from_view(before, &all_rows, &diff->before));
	TRY(table_from_view(after, &all_rows, &diff->after));
	diff->keys = key_columns(view, &diff->before, &diff->after);
	diff->measured = measured_columns(view, &diff->before, &diff->after, &diff->keys);

	for (size_t row = 0; row < table_rows(&diff->after); row++)
		vec_push(&diff->pairs, { .before = NO_ROW, .after = row });
	scoped(mem) bool *taken = ecalloc(table_rows(&diff->before) + 1, sizeof(*taken));
	match_rows(diff, taken, -1);
	if (diff->keys.count > 1)
		match_rows(diff, taken, table_find_column(&diff->after, "module"));
	for (size_t row = 0; row < table_rows(&diff->before); row++)
		if (!taken[row])
			vec_push(&diff->pairs, { .before = row, .after = NO_ROW });
	return NULL;
}

static enum verdict judge(const struct change *change)
{
	const struct figure *before = &change->before, *after = &change->after;
	if (isnan(before->value) || isnan(after->value))
		return VERDICT_NOT_MEASURED;
	if (before->value == after->value)
		return VERDICT_SAME;
	if (before->low <= after->high && after->low <= before->high)
		return VERDICT_WITHIN_INTERVALS;
	if (before->source && after->source && strcmp(before->source, after->source) != 0)
		return VERDICT_OTHER_CLOCK;
	if (change->rows.before == NO_ROW)
		return VERDICT_NEW;
	return change->rows.after == NO_ROW ? VERDICT_GONE : VERDICT_CHANGED;
}

double change_share(const struct change *change)
{
	double growth = change->after.value - change->before.value;
	return growth == 0 ? 0 : growth / fabs(change->before.value);
}

static void add_changes(struct diff *diff, size_t column)
{
	const struct figure_reader before = figure_reader(&diff->before, column),
				   after = figure_reader(&diff->after, column);
	bool relative = mixes_units(&diff->after);
	vec_each (pair, &diff->pairs) {
		struct change change = { .rows = *pair,
					 .column = column,
					 .before = figure_read(&before, pair->before),
					 .after = figure_read(&after, pair->after) };
		change.verdict = judge(&change);
		double size = relative ? change_share(&change) : change.after.value - change.before.value;
		change.size = isnan(size) ? -1 : fabs(size);
		vec_push(&diff->changes, change);
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	return ORDER(b->size, a->size)
		       ?: ORDER(a->column, b->column)
				  ?: ORDER(a->rows.after, b->rows.after) ?: ORDER(a->rows.before, b->rows.before);
}

static struct error *add_changes_of(struct diff *diff, const char *name)
{
	struct suggester near = { .wanted = name };
	vec_each (column, &diff->measured) {
		if (!strcmp(diff->after.columns.items[*column].name, name)) {
			add_changes(diff, *column);
			return NULL;
		}
		suggester_offer(&near, diff->after.columns.items[*column].name);
	}
	if (table_find_column(&diff->after, name) >= 0)
		return error_new("column %s holds no measurement in either profile", name);
	return error_new("there is no column '%s'%s", name, suggester_text(&near));
}

struct error *diff_compare(struct diff *diff, const char *column)
{
	diff->changes.count = 0;
	if (column)
		TRY(add_changes_of(diff, column));
	else
		vec_each (measured, &diff->measured)
			if (diff->after.as_record || measured == diff->measured.items)
				add_changes(diff, *measured);
	vec_sort(&diff->changes, largest_first);
	return NULL;
}

void drop_diff(struct diff *diff)
{
	drop_table(&diff->before);
	drop_table(&diff->after);
	vec_free(&diff->keys);
	vec_free(&diff->measured);
	vec_free(&diff->pairs);
	vec_free(&diff->changes);
}

bool diff_total(const struct diff *diff, struct change *total)
{
	if (diff->changes.count < 2 || !column_adds_up(&diff->after, diff->changes.items[0].column))
		return false;
	*total = (struct change){ .rows = { NO_ROW, NO_ROW },
				  .column = diff->changes.items[0].column,
				  .before.exact = true,
				  .after.exact = true };
	vec_each (change, &diff->changes)
		if (change->verdict != VERDICT_NOT_MEASURED) {
			figure_add(&total->before, &change->before);
			figure_add(&total->after, &change->after);
		}
	total->verdict = judge(&(struct change){ .before = total->before, .after = total->after });
	return true;
}

bool change_exceeds(const struct change *change, double share)
{
	return change->verdict != VERDICT_WITHIN_INTERVALS && change_share(change) > share;
}
