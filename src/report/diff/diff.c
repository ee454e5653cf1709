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
static void match_rows(const struct diff *diff, const struct table *before, const struct table *after,
		       row_pairs_t *pairs, bool *taken, int ignored_column)
{
	// Each key leads to a chain of rows. Links are row + 1, so that 0 ends it.
	scoped(map) struct map first = { 0 };
	scoped(mem) size_t *next = ecalloc(table_rows(before) + 1, sizeof(*next));
	for (size_t row = table_rows(before); row--;) {
		if (taken[row])
			continue;
		struct map_entry *chain = map_insert(&first, key_of(diff, before, row, ignored_column));
		next[row] = chain->number;
		chain->number = row + 1;
	}
	vec_each (pair, pairs) {
		if (pair->before != NO_ROW)
			continue;
		struct map_entry *chain = map_find(&first, key_of(diff, after, pair->after, ignored_column));
		if (chain && chain->number) {
			pair->before = chain->number - 1;
			taken[pair->before] = true;
			chain->number = next[pair->before];
		}
	}
}

// The rows of `after` come first, in order.
static row_pairs_t pair_rows(const struct diff *diff, const struct table *before, const struct table *after)
{
	row_pairs_t pairs = { 0 };
	for (size_t row = 0; row < table_rows(after); row++)
		vec_push(&pairs, { .before = NO_ROW, .after = row });
	scoped(mem) bool *taken = ecalloc(table_rows(before) + 1, sizeof(*taken));
	match_rows(diff, before, after, &pairs, taken, -1);
	if (diff->keys.count > 1)
		match_rows(diff, before, after, &pairs, taken, table_find_column(after, "module"));
	for (size_t row = 0; row < table_rows(before); row++)
		if (!taken[row])
			vec_push(&pairs, { .before = row, .after = NO_ROW });
	return pairs;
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
	diff->pairs = pair_rows(diff, &diff->before, &diff->after);
	return NULL;
}

static struct error *match_runs(const struct diff *diff, const repeats_t *repeats,
				const struct view_request *request, const struct table *whole,
				run_tables_t *runs)
{
	const struct view_request all_rows = { .view = request->view, .function = request->function };
	vec_each (repeat, repeats) {
		struct run_table *run = vec_push(runs, { 0 });
		TRY(table_from_view(*repeat, &all_rows, &run->table));
		run->rows = pair_rows(diff, &run->table, whole);
	}
	return NULL;
}

struct error *diff_match_repeats(const repeats_t *before, const repeats_t *after,
				 const struct view_request *request, struct diff *diff)
{
	TRY(match_runs(diff, before, request, &diff->before, &diff->before_runs));
	return match_runs(diff, after, request, &diff->after, &diff->after_runs);
}

typedef VEC(size_t) rows_t;

// One column of one side.
struct side_reader {
	struct figure_reader whole;
	const run_tables_t *runs;
	VEC(struct figure_reader) of_runs;
};

static struct side_reader side_reader(const struct table *whole, const run_tables_t *runs, size_t column)
{
	struct side_reader reader = { figure_reader(whole, column), runs };
	vec_each (run, runs)
		vec_push(&reader.of_runs, figure_reader(&run->table, column));
	return reader;
}

static void drop_side_reader(struct side_reader *reader)
{
	vec_free(&reader->of_runs);
}

static size_t row_in_run(const struct side_reader *reader, size_t run, size_t row)
{
	return row == NO_ROW ? NO_ROW : reader->runs->items[run].rows.items[row].before;
}

static struct figure side_read(const struct side_reader *reader, size_t row)
{
	if (!reader->runs->count)
		return figure_read(&reader->whole, row);
	// A run that lacks the row has no mean or ratio for it.
	bool lack_is_zero = row == NO_ROW || column_adds_up(reader->whole.table, reader->whole.value);
	scoped(vec) figures_t figures = { 0 };
	for (size_t run = 0; run < reader->runs->count; run++)
		if (lack_is_zero || row_in_run(reader, run, row) != NO_ROW)
			vec_push(&figures,
				 figure_read(&reader->of_runs.items[run], row_in_run(reader, run, row)));
	return figure_of_runs(&figures);
}

// Rows rise and fall together, so each run's are added up first.
static struct figure side_sum(const struct side_reader *reader, const rows_t *rows)
{
	scoped(vec) figures_t sums = { 0 };
	for (size_t run = 0; run < (reader->runs->count ?: 1); run++) {
		struct figure *sum = vec_push(&sums, { .exact = true });
		vec_each (row, rows) {
			struct figure part = reader->runs->count ? figure_read(&reader->of_runs.items[run],
									       row_in_run(reader, run, *row))
								 : figure_read(&reader->whole, *row);
			if (!isnan(part.value))
				figure_add(sum, &part);
		}
	}
	return figure_of_runs(&sums);
}

static enum verdict judge(const struct change *change)
{
	const struct figure *before = &change->before, *after = &change->after;
	if (isnan(before->value) || isnan(after->value))
		return VERDICT_NOT_MEASURED;
	if (before->value == after->value)
		return VERDICT_SAME;
	double noise = figures_noise(before, after, NOISE_CHANCE);
	if (fabs(after->value - before->value) <= noise)
		return VERDICT_WITHIN_NOISE;
	if (isnan(noise) && before->low <= after->high && after->low <= before->high)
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
	scoped(side_reader) struct side_reader before =
						       side_reader(&diff->before, &diff->before_runs, column),
					       after = side_reader(&diff->after, &diff->after_runs, column);
	bool relative = mixes_units(&diff->after);
	vec_each (pair, &diff->pairs) {
		struct change change = { .rows = *pair,
					 .column = column,
					 .before = side_read(&before, pair->before),
					 .after = side_read(&after, pair->after) };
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

static void drop_run_tables(run_tables_t *runs)
{
	vec_each (run, runs) {
		drop_table(&run->table);
		vec_free(&run->rows);
	}
	vec_free(runs);
}

void drop_diff(struct diff *diff)
{
	drop_run_tables(&diff->before_runs);
	drop_run_tables(&diff->after_runs);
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
	size_t column = diff->changes.items[0].column;
	scoped(side_reader) struct side_reader before =
						       side_reader(&diff->before, &diff->before_runs, column),
					       after = side_reader(&diff->after, &diff->after_runs, column);
	scoped(vec) rows_t before_rows = { 0 }, after_rows = { 0 };
	vec_each (change, &diff->changes)
		if (change->verdict != VERDICT_NOT_MEASURED) {
			vec_push(&before_rows, change->rows.before);
			vec_push(&after_rows, change->rows.after);
		}
	*total = (struct change){
		{ NO_ROW, NO_ROW }, column, side_sum(&before, &before_rows), side_sum(&after, &after_rows)
	};
	total->verdict = judge(&(struct change){ .before = total->before, .after = total->after });
	return true;
}
