#include "profile/narrowing.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/narrow_samples.h"
#include "profile/shape.h"

// What a table's rows are of, from the coarsest on.
enum grain { OF_RUNS, OF_PROCESSES, OF_THREADS };

// These say how a run was made, how large a process was or what a site is, and hold for any part of the run.
// clang-format off
static const char *const descriptions[] = {
	"run", "process", "thread", "notice", "overhead", "added_interval", "interruption", "*_run", "*_site", "probe_clock",
	"probe_pattern", "probe_refusal", "wait_line", "slow_call_part", "slow_call_reach", "resident_peak", "heap_process",
	"heap_holder", "process_failure", "experiment", "trial*", "verdict", NULL,
};
// Without these, views fall back on what is left, and give null for the rest.
static const char *const dispensable[] = {
	"probe_stat", "probe_doubt", "probe_total", "sample_line", "calling_line", "resident_step", "reaped_peak", "job", NULL,
};
// clang-format on

struct loss {
	const char *table, *reason;
	bool is_dispensable;
};

struct narrower {
	struct profile *profile;
	const struct narrowing *wanted;
	shapes_t shapes;
	VEC(struct loss) losses;
	enum grain grain; // that a table needs
};

// With SQLite's formats.
static struct error *execute(struct profile *profile, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *sql = sqlite3_vmprintf(format, arguments);
	va_end(arguments);
	struct error *error = profile_change(profile, sql);
	sqlite3_free(sql);
	return error;
}

static bool has_changed(struct profile *profile)
{
	return sqlite3_changes(profile_database(profile)) > 0;
}

static bool is_id(const char *word)
{
	return !word[strspn(word, "0123456789")];
}

static struct error *choose_processes(struct profile *profile, const strings_t *words)
{
	TRY(execute(profile, "CREATE TEMP TABLE chosen_process (id INTEGER PRIMARY KEY)"));
	vec_each (word, words) {
		TRY(execute(profile,
			    is_id(*word) ? "REPLACE INTO chosen_process SELECT id FROM process WHERE pid = %Q"
					 : "REPLACE INTO chosen_process SELECT id FROM process WHERE pid AND "
					   "command GLOB '*%q*'",
			    *word));
		if (!has_changed(profile))
			return error_new("--process '%s' matches none; see --view processes", *word);
	}
	return words->count ? NULL : execute(profile, "INSERT INTO chosen_process SELECT id FROM process");
}

static struct error *choose_threads(struct profile *profile, const strings_t *words)
{
#define CHOOSE "REPLACE INTO chosen_thread SELECT id FROM thread WHERE process IN chosen_process"
	TRY(execute(profile, "CREATE TEMP TABLE chosen_thread (id INTEGER PRIMARY KEY)"));
	vec_each (word, words) {
		TRY(execute(profile,
			    is_id(*word) ? CHOOSE " AND tid = %Q" : CHOOSE " AND tid AND name GLOB %Q",
			    *word));
		if (!has_changed(profile))
			return error_new("--thread '%s' matches none; see --view threads", *word);
	}
	return words->count ? execute(profile, "DELETE FROM chosen_process WHERE id NOT IN "
					       "(SELECT process FROM thread WHERE id IN chosen_thread)")
			    : execute(profile, CHOOSE);
}

static struct error *drop_other_tasks(struct narrower *narrower)
{
	struct profile *profile = narrower->profile;
	TRY(choose_processes(profile, &narrower->wanted->processes));
	TRY(choose_threads(profile, &narrower->wanted->threads));
	TRY(execute(profile,
		    "DELETE FROM run WHERE id NOT IN (SELECT run FROM process WHERE id IN chosen_process)"));
	TRY(execute(profile,
		    "DELETE FROM process WHERE id NOT IN chosen_process AND run IN (SELECT id FROM run)"));
	narrower->grain = has_changed(profile) ? OF_PROCESSES : OF_RUNS;
	TRY(execute(profile,
		    "DELETE FROM thread WHERE id NOT IN chosen_thread AND process IN chosen_process"));
	narrower->grain = has_changed(profile) ? OF_THREADS : narrower->grain;
	return NULL;
}

static bool refers_to_measurements(const struct table_shape *shape, const struct column_shape *column)
{
	return column->refers_to && column->refers_to != shape && !column->refers_to->holds_names;
}

static struct error *drop_orphans(const struct narrower *narrower)
{
	bool has_dropped = false;
	vec_each (shape, &narrower->shapes)
		vec_each (column, &(*shape)->columns) {
			if (!refers_to_measurements(*shape, column) ||
			    !profile_has_table(narrower->profile, (*shape)->name))
				continue;
			TRY(execute(narrower->profile,
				    "DELETE FROM \"%w\" WHERE \"%w\" NOT NULL AND \"%w\" NOT IN (SELECT id "
				    "FROM \"%w\")",
				    (*shape)->name, column->name, column->name, column->refers_to->name));
			has_dropped |= has_changed(narrower->profile);
		}
	return has_dropped ? drop_orphans(narrower) : NULL;
}

static enum grain grain_of(const struct table_shape *shape)
{
	enum grain grain = !strcmp(shape->name, "thread")    ? OF_THREADS
			   : !strcmp(shape->name, "process") ? OF_PROCESSES
							     : OF_RUNS;
	vec_each (column, &shape->columns)
		if (refers_to_measurements(shape, column) && grain_of(column->refers_to) > grain)
			grain = grain_of(column->refers_to);
	return grain;
}

// Drops the rows for which `condition` holds.
static struct error *withhold(struct narrower *narrower, const char *table, const char *condition,
			      const char *reason)
{
	TRY(execute(narrower->profile, "DELETE FROM \"%w\" WHERE %s", table, condition));
	if (has_changed(narrower->profile))
		vec_push(&narrower->losses,
			 { table, reason, strcmp(condition, "1") != 0 || matches_any(table, dispensable) });
	return NULL;
}

// A table may have rows of several grains.
static struct error *cut_by_task(struct narrower *narrower, const struct table_shape *shape)
{
	char *is_coarse = estrdup("1");
	vec_each (column, &shape->columns)
		if (refers_to_measurements(shape, column) && grain_of(column->refers_to) >= narrower->grain) {
			scoped(mem) char *before = is_coarse;
			is_coarse = eformat("%s AND \"%s\" IS NULL", before, column->name);
		}
	struct error *error =
		withhold(narrower, shape->name, is_coarse,
			 narrower->grain == OF_THREADS
				 ? "it reads totals over threads, so --thread does not apply"
				 : "it reads totals over processes, so it cannot be narrowed to some");
	free(is_coarse);
	return error;
}

static struct error *cut_by_time(struct narrower *narrower, const struct table_shape *shape, struct span span)
{
	vec_each (column, &shape->columns)
		if (!strcmp(column->name, "time_s") || !strcmp(column->name, "start_s"))
			return execute(narrower->profile,
				       "DELETE FROM \"%w\" WHERE (\"%w\" BETWEEN %f AND %f) IS NOT 1",
				       shape->name, column->name, span.from, span.until);
	return withhold(narrower, shape->name, "1",
			"it reads totals over the whole run, so --from and --until do not apply");
}

static struct error *cut_tables(struct narrower *narrower, struct span span)
{
	vec_each (item, &narrower->shapes) {
		const struct table_shape *shape = *item;
		if (shape->holds_names || !profile_has_table(narrower->profile, shape->name) ||
		    matches_any(shape->name, descriptions) || matches_any(shape->name, tables_of_samples))
			continue;
		// What narrow_samples() has left of it still says which counts are partial.
		if (narrower->grain > OF_RUNS && strcmp(shape->name, "probe_total") != 0)
			TRY(cut_by_task(narrower, shape));
		if (narrowing_has_span(narrower->wanted))
			TRY(cut_by_time(narrower, shape, span));
	}
	return NULL;
}

static struct error *find_span(struct profile *profile, const struct narrowing *wanted, struct span *span)
{
	double end = 1e-6 * (double)profile_write(profile, "SELECT 1e6 * max(wall_s) + 1 FROM run");
	*span = (struct span){ wanted->from, wanted->until > 0 ? wanted->until : end };
	if (wanted->until > 0 && wanted->until <= wanted->from)
		return error_new("--until must be later than --from");
	return span->from > 0 && span->from >= end
		       ? error_new("--from is past the end of the profile, at %s", format_duration(end).text)
		       : NULL;
}

static struct error *narrow(struct narrower *narrower, int64_t *pooled)
{
	struct profile *profile = narrower->profile;
	const struct narrowing *wanted = narrower->wanted;
	struct span span;
	TRY(find_span(profile, wanted, &span));
	TRY(profile_allow_changes(profile));
	// A simulation's one row stands for all its threads, and is never dropped.
	int64_t nameless = profile_write(
		profile, "SELECT total(thread.members) FROM thread JOIN process ON process.id = process "
			 "JOIN run ON run.id = run WHERE tid IS NULL AND kind IS NOT 'cache'");
	int64_t runs = profile_write(profile, "SELECT count(*) FROM run");
	if (wanted->processes.count || wanted->threads.count)
		TRY(drop_other_tasks(narrower) ?: drop_orphans(narrower));
	if (profile_write(profile, "SELECT count(*) FROM run") < runs) // The other ranks are not lost.
		TRY(withhold(narrower, "job", "1", "it is of the whole job"));
	if (narrower->grain == OF_RUNS && !narrowing_has_span(wanted))
		return NULL;
	*pooled = nameless;
	TRY(narrow_samples(profile, narrowing_has_span(wanted) ? &span : NULL,
			   narrower->grain == OF_THREADS));
	return cut_tables(narrower, span);
}

struct error *profile_narrow(struct profile *profile, const struct narrowing *narrowing, int64_t *pooled)
{
	*pooled = 0;
	if (!narrowing_is_set(narrowing))
		return NULL;
	scoped(profile) struct profile *blank = NULL;
	struct narrower narrower = { profile, narrowing };
	struct error *error = profile_create(&blank) ?: shapes_read(blank, &narrower.shapes) ?: narrow(&narrower, pooled);
	vec_each (loss, &narrower.losses)
		profile_withhold(profile, loss->table, loss->reason, loss->is_dispensable);
	vec_free(&narrower.losses);
	drop_shapes(&narrower.shapes);
	return error;
}

void drop_narrowing(struct narrowing *narrowing)
{
	drop_strings(&narrowing->processes);
	drop_strings(&narrowing->threads);
}
