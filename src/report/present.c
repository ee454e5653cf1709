#include "report/present.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "report/formats.h"
#include "report/terminal.h"

// These are the views of `report`, with rate(WHAT, TOTAL, WHETHER A NEW ONE BEGAN AT 0) in the place of
// totals. Every row must pass through that once, shown or not. Samples may come in bursts, so sampled(WHAT,
// TOTAL) gives what the latest have added, and they only share out the CPU time.
static const char heading_sql[] =
	"SELECT command, wall_s, processes, threads, overhead_pct, overhead_low_pct, overhead_high_pct, "
	"budget_pct, "
	"rate('cpu', cpu_s, 1) AS cores, rate('added', added_s, 1) AS added FROM view_summary";

static const char functions_sql[] =
	"WITH totals AS (SELECT name, module, sum(cpu_self_s) AS self_s, sum(cpu_total_s) AS total_s, "
	"iif(count(calls) = count(*), sum(calls), NULL) AS calls, min(calls_exact) AS is_exact "
	"FROM view_functions GROUP BY 1, 2), "
	"rates AS MATERIALIZED (SELECT name, module, is_exact, sampled('self ' || module || name, self_s) AS "
	"self_s, "
	"sampled('total ' || module || name, total_s) AS total_s, "
	"rate('calls ' || module || name, calls, is_exact) AS calls FROM totals), "
	"whole AS MATERIALIZED (SELECT 100 * rate('cpu', (SELECT sum(cpu_s) FROM run), 1) / total(self_s) AS "
	"scale FROM rates) "
	"SELECT scale * self_s AS self_pct, 0 AS self_pct_exact, scale * total_s AS total_pct, 0 AS "
	"total_pct_exact, "
	"iif(calls >= 0, round(calls, calls < 100), NULL) AS \"calls/s\", is_exact AS \"calls/s_exact\", "
	"name, module "
	"FROM rates, whole WHERE scale * total_s > 0 OR calls > 0 "
	"ORDER BY (calls > 0 AND EXISTS (SELECT 1 FROM probe_pattern)) IS 1 DESC, 1 DESC, 3 DESC, calls DESC "
	"LIMIT 200";

static const char waits_sql[] =
	"WITH totals AS (SELECT name, kind, object, min(idle) AS idle, sum(wait_s) AS wait_s FROM view_waits "
	"GROUP BY 1, 2, 3), rates AS MATERIALIZED (SELECT *, "
	"100 * rate('wait ' || kind || name || coalesce(object, ''), wait_s, 1) AS wait_pct FROM totals) "
	"SELECT wait_pct, 0 AS wait_pct_exact, kind, name, object, iif(idle, 'for work', NULL) AS idle "
	"FROM rates WHERE wait_pct >= 0.1 ORDER BY rates.idle, wait_pct DESC LIMIT 50";

struct present {
	struct table heading, functions, waits;
	struct map totals; // of the last save, by the hash of what each is of
	double wall_s;
	int64_t samples;
};

struct present *present_create(void)
{
	return ecalloc(1, sizeof(struct present));
}

struct total {
	double value, growth;
};

struct change {
	const struct map *before;
	struct map after;
	double seconds;
	bool has_samples;
};

// Notes the total, and gives the one before it in `*before`, or NULL. NULL if there is no total.
static struct total *note_total(struct change *change, sqlite3_value **arguments, const struct total **before)
{
	if (sqlite3_value_type(arguments[1]) == SQLITE_NULL)
		return NULL;
	uint64_t key = hash_text((const char *)sqlite3_value_text(arguments[0]) ?: "");
	struct map_entry *entry = map_insert(&change->after, key);
	struct total *total = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*total));
	*before = map_pointer(change->before, key);
	total->value = sqlite3_value_double(arguments[1]);
	total->growth = total->value - (*before ? (*before)->value : 0);
	return total;
}

static void rate(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	struct change *change = sqlite3_user_data(call);
	const struct total *before, *total = note_total(change, arguments, &before);
	if (total && (before || sqlite3_value_int(arguments[2])))
		sqlite3_result_double(call, total->growth / change->seconds);
}

static void sampled(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	struct change *change = sqlite3_user_data(call);
	const struct total *before;
	struct total *total = note_total(change, arguments, &before);
	if (total && before && !change->has_samples)
		total->growth = before->growth;
	if (total)
		sqlite3_result_double(call, total->growth);
}

static struct error *read_table(struct profile *profile, const char *sql, struct table *table)
{
	drop_table(table);
	TRY(table_from_query(profile, sql, table));
	for (size_t i = 0; i < table->columns.count; i++) {
		struct column *column = &table->columns.items[i];
		column->spare = !strcmp(column->name, "module");
		if (!ends_with(column->name, "_exact"))
			vec_push(&table->text_columns, i);
	}
	return NULL;
}

struct error *present_advance(struct present *present, struct profile *profile)
{
	double wall_s = 1e-6 * (double)profile_write(profile, "SELECT 1e6 * max(wall_s) FROM run");
	int64_t samples = profile_write(profile, "SELECT total(self_samples) FROM sample_function");
	struct change change = { &present->totals, .seconds = fmax(wall_s - present->wall_s, 1e-6),
				 .has_samples = samples > present->samples };
	sqlite3_create_function(profile_database(profile), "sampled", 2, SQLITE_UTF8, &change, sampled, NULL,
				NULL);
	sqlite3_create_function(profile_database(profile), "rate", 3, SQLITE_UTF8, &change, rate, NULL, NULL);
	struct error *error = read_table(profile, heading_sql, &present->heading)
				      ?: read_table(profile, functions_sql, &present->functions)
				      ?: read_table(profile, waits_sql, &present->waits);
	drop_map_and_values(&present->totals);
	present->totals = change.after;
	present->wall_s = wall_s;
	present->samples = samples;
	return error;
}

static double figure(const struct present *present, const char *column)
{
	return cell_number(table_cell_named(&present->heading, 0, column));
}

static void write_heading(const struct present *present, FILE *out)
{
	const struct cell *command = table_cell_named(&present->heading, 0, "command");
	scoped(mem) char *name = text_printable(command->kind == CELL_TEXT ? command->text : "");
	const char *cut = text_fitting(name, 30);
	double processes = figure(present, "processes"), threads = figure(present, "threads");
	fprintf(out, "%.*s%s: %s, %.0f process%s, %.0f thread%s, CPU %.0f%%\n", (int)(cut - name), name,
		*cut ? "…" : "", format_duration(present->wall_s).text, processes, processes == 1 ? "" : "es",
		threads, plural(threads), 100 * fmax(figure(present, "cores"), 0));
	double added = fmin(fmax(figure(present, "added"), 0), 0.99);
	fprintf(out, "overhead %.1f%% now", 100 * added / (1 - added));
	if (!isnan(figure(present, "overhead_pct")))
		fprintf(out, ", %.1f%% in all (%.1f to %.1f%%)", figure(present, "overhead_pct"),
			figure(present, "overhead_low_pct"), figure(present, "overhead_high_pct"));
	if (!isnan(figure(present, "budget_pct")))
		fprintf(out, ", budget %g%%", figure(present, "budget_pct"));
	fputc('\n', out);
}

// `lines` counts its heading.
static void write_first_rows(const struct table *table, size_t lines, size_t columns, bool bold, FILE *out)
{
	struct table first = *table;
	first.cells.count = MIN(table_rows(table), lines - 1) * table->columns.count;
	if (lines > 1 && first.cells.count)
		table_write_rows(&first, columns, bold, out);
}

void present_write(const struct present *present, size_t rows, size_t columns, bool bold, FILE *out)
{
	enum { HEADING_ROWS = 2 };
	write_heading(present, out);
	size_t room = rows - MIN(rows, HEADING_ROWS), functions = table_rows(&present->functions),
	       waits = table_rows(&present->waits);
	size_t for_waits = waits ? MIN(waits + 1, MAX(room / 3, room - MIN(room, functions + 1))) : 0;
	write_first_rows(&present->functions, room - for_waits, columns, bold, out);
	write_first_rows(&present->waits, for_waits, columns, bold, out);
}

void present_free(struct present *present)
{
	drop_table(&present->heading);
	drop_table(&present->functions);
	drop_table(&present->waits);
	drop_map_and_values(&present->totals);
	free(present);
}
