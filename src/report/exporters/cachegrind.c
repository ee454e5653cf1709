// Cachegrind's output format, which cg_annotate and KCachegrind read.
#include <inttypes.h>
#include <string.h>

#include "report/call_tree.h"
#include "report/exporter.h"

enum { CACHE_EVENTS = 9, ALL_EVENTS = 13, FIRST_EVENT_COLUMN = 3 };

struct simulated {
	bool caches, branches;
};

static bool has_event(struct simulated simulated, int event)
{
	return event == 0 || (event < CACHE_EVENTS ? simulated.caches : simulated.branches);
}

static struct error *write_header(struct profile *profile, struct simulated simulated, FILE *out)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT printf('desc: %s cache: %d B, %d B, %d-way associative', level, size_bytes, "
		"line_bytes, ways) "
		"FROM (SELECT * FROM cache_geometry GROUP BY level ORDER BY instr('I1 D1 LL', level)) "
		"UNION ALL SELECT 'cmd: ' || command FROM view_summary",
		&query));
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		scoped(mem) char *line = printable_column(query, 0);
		fprintf(out, "%s\n", line);
	}
	fprintf(out, "events: Ir%s%s\n", simulated.caches ? " I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw" : "",
		simulated.branches ? " Bc Bcm Bi Bim" : "");
	return error;
}

// Writes "KEY=NAME" unless that is in force, and says whether it did.
static bool write_name(const char *key, sqlite3_stmt *query, int column, char **current, FILE *out)
{
	scoped(mem) char *name = printable_column(query, column);
	if (*current && !strcmp(*current, name))
		return false;
	fprintf(out, "%s=%s\n", key, *name ? name : "???");
	free(*current);
	*current = take(name);
	return true;
}

static struct error *write_lines(struct profile *profile, struct simulated simulated, FILE *out)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(
		profile,
		"SELECT file, name, line, Ir, I1mr, ILmr, Dr, D1mr, DLmr, Dw, D1mw, DLmw, Bc, Bcm, Bi, Bim "
		"FROM view_cache_lines ORDER BY file, name, line",
		&query));
	scoped(mem) char *file = NULL;
	scoped(mem) char *function = NULL;
	uint64_t totals[ALL_EVENTS] = { 0 };
	struct error *error = NULL;
	while (profile_next_row(profile, query, &error)) {
		if (write_name("fl", query, 0, &file, out))
			free(take(function));
		write_name("fn", query, 1, &function, out);
		fprintf(out, "%d", sqlite3_column_int(query, 2));
		for (int event = 0; event < ALL_EVENTS; event++) {
			uint64_t count = sqlite3_column_int64(query, FIRST_EVENT_COLUMN + event);
			totals[event] += count;
			if (has_event(simulated, event))
				fprintf(out, " %" PRIu64, count);
		}
		fputc('\n', out);
	}
	fputs("summary:", out);
	for (int event = 0; event < ALL_EVENTS; event++)
		if (has_event(simulated, event))
			fprintf(out, " %" PRIu64, totals[event]);
	fputc('\n', out);
	return error;
}

static struct error *write_cachegrind(struct profile *profile, FILE *out)
{
	scoped(query) sqlite3_stmt *query = NULL;
	TRY(profile_query(profile, "SELECT count(*), count(Dr), count(Bc) FROM _cache_lines", &query));
	struct error *error = NULL;
	if (!profile_next_row(profile, query, &error) || !sqlite3_column_int64(query, 0))
		return error ?: error_new("the profile has no cache simulation; 'tare cache' makes one");
	struct simulated simulated = { sqlite3_column_int64(query, 1), sqlite3_column_int64(query, 2) };
	TRY(write_header(profile, simulated, out));
	return write_lines(profile, simulated, out);
}

const struct exporter cachegrind_exporter = {
	.name = "cachegrind",
	.description = "a cache simulation, for cg_annotate and KCachegrind",
	.write = write_cachegrind,
};
