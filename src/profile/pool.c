#include "profile/pool.h"

#include "base/memory.h"
#include "base/scope.h"

#define POOL_RUN "(SELECT max(id) FROM run)"
#define POOL_THREAD "(SELECT max(id) FROM thread)"
#define OF_RUNS " WHERE run IN pooling"
#define OF_THREADS " WHERE thread IN pooling_thread"
#define DROP(table, whose) "DELETE FROM " table whose
#define ADD_UP(table, whose, columns, keys)                                                                  \
	"INSERT INTO " table " SELECT " columns " FROM " table whose " GROUP BY " keys, DROP(table, whose)

static const char *const steps[] = {
	"CREATE TEMP TABLE pooling_thread AS SELECT thread.id, thread.end_s - thread.start_s AS life_s "
	"FROM thread JOIN process ON process.id = process" OF_RUNS,
	"INSERT INTO run (kind, command, complete) SELECT 'pool', min(command), 1 FROM run WHERE id IN "
	"pooling",
	"INSERT INTO process (run, command, members) VALUES (" POOL_RUN ", 'pooled ranks', 0)",
	"INSERT INTO thread (process, start_s, end_s, members) "
	"SELECT (SELECT max(id) FROM process), 0, sum(life_s), 0 FROM pooling_thread",
	"ALTER TABLE pooling_thread DROP COLUMN life_s",

	// A run's total stands for its rows of probe_stat, so the pool's must cover the runs that have none.
	"INSERT INTO probe_total SELECT " POOL_RUN
	", function, iif(count(calls) = count(*), sum(calls), NULL), "
	"sum(calls_low), iif(count(calls_high) = count(*), sum(calls_high), NULL), min(reason) "
	"FROM (SELECT function, calls, calls_low, calls_high, reason FROM probe_total" OF_RUNS " UNION ALL "
	"SELECT function, calls, calls_low, calls_high, NULL "
	"FROM probe_stat s JOIN thread ON thread.id = thread JOIN process ON process.id = process" OF_RUNS
	" AND function IN (SELECT function FROM probe_total" OF_RUNS ") "
	"AND NOT EXISTS (SELECT 1 FROM probe_total t WHERE t.run = process.run AND t.function = s.function)) "
	"GROUP BY function",
	DROP("probe_total", OF_RUNS),
	// What is unknown in some rows stays apart from what is known in others.
	ADD_UP("probe_stat", OF_THREADS,
	       POOL_THREAD ", function, sum(calls), min(calls_exact), sum(calls_low), sum(calls_high), "
			   "sum(timed_calls), min(time_exact), sum(total_s), sum(self_s), "
			   "sum(mean_s * calls_low) / sum(calls_low), min(min_s), max(max_s), "
			   "histogram_sum(histogram), min(callees_exact)",
	       "function, calls IS NULL, calls_high IS NULL, total_s IS NULL, self_s IS NULL, mean_s IS "
	       "NULL"),
	ADD_UP("probe_doubt", OF_THREADS, POOL_THREAD ", function, sum(doubt_s)", "function"),
	ADD_UP("probe_refusal", OF_RUNS, POOL_RUN ", function, min(reason)", "function"),
	ADD_UP("sample_stack", OF_THREADS,
	       POOL_THREAD ", stack, sum(samples), sum(self_us), sum(spinning_us)", "stack"),
	ADD_UP("sample_function", OF_RUNS,
	       POOL_RUN ", function, sum(self_samples), sum(total_samples), sum(self_us), sum(total_us), "
			"sum(spinning_us)",
	       "function"),
	ADD_UP("sample_spread", OF_RUNS, POOL_RUN ", function, sum(self_variance), sum(total_variance)",
	       "function"),
	ADD_UP("sample_line", OF_RUNS, POOL_RUN ", function, file, line, inlined, sum(samples), sum(self_s)",
	       "function, file, line, inlined"),
	"INSERT INTO probe_pattern SELECT DISTINCT " POOL_RUN ", pattern FROM probe_pattern" OF_RUNS,
	DROP("probe_pattern", OF_RUNS),
	DROP("probe_level", " WHERE process IN (SELECT id FROM process" OF_RUNS ")"),
	DROP("overhead", OF_RUNS),
	DROP("thread_line", OF_THREADS),
	DROP("sliced_line", OF_THREADS),
	DROP("sample_slice", OF_THREADS),
	DROP("wait_slice", OF_THREADS),

	// Of each meeting, the rank that came last, and the mean of the others under the name of the first.
	"CREATE TEMP TABLE met AS SELECT mpi_meeting.*, job, coalesce(away_ns, -elapsed_ns) AS lateness "
	"FROM mpi_meeting CROSS JOIN _mpi_processes USING (process)",
	"CREATE TEMP TABLE last_met AS SELECT rowid AS id, max(lateness) FROM met GROUP BY job, team, "
	"sequence",
	"DELETE FROM mpi_meeting",
	"INSERT INTO mpi_meeting SELECT process, site, team, sequence, size_class, elapsed_ns, away_ns, "
	"weight, "
	"members FROM met WHERE rowid IN (SELECT id FROM last_met)",
	"INSERT INTO mpi_meeting SELECT process, site, team, sequence, size_class, elapsed_ns, away_ns, "
	"weight, "
	"members FROM (SELECT process, site, team, sequence, size_class, min(lateness), "
	"sum(members * elapsed_ns) / sum(members) + 1 AS elapsed_ns, away_ns, weight, sum(members) AS "
	"members "
	"FROM met WHERE rowid NOT IN (SELECT id FROM last_met) GROUP BY job, team, sequence)",

	"INSERT OR IGNORE INTO pooled_run SELECT id FROM run WHERE id IN pooling AND kind != 'pool'",
	"DELETE FROM thread WHERE process IN (SELECT id FROM process" OF_RUNS " AND members = 0)",
	"DELETE FROM process" OF_RUNS " AND members = 0",
	"DELETE FROM notice" OF_RUNS " AND rowid NOT IN (SELECT min(rowid) FROM notice GROUP BY message)",
	"DELETE FROM run WHERE id IN pooling AND kind = 'pool' AND id NOT IN (SELECT run FROM notice)",
};

struct error *profile_pool_ranks(struct profile *profile, long kept)
{
	TRY(profile_add_all_tables(profile));
	scoped(mem) char *choice = eformat(
		"CREATE TEMP TABLE pooling AS SELECT id FROM (SELECT id FROM run "
		"LEFT JOIN (SELECT run, total(mpi_s) AS mpi_s FROM _mpi_processes GROUP BY run) ON run = id "
		"WHERE rank NOT NULL AND id NOT IN pooled_run ORDER BY wall_s - coalesce(mpi_s, 0) DESC, "
		"rank "
		"LIMIT -1 OFFSET %ld) UNION ALL SELECT id FROM run WHERE kind = 'pool'",
		kept);
	TRY(profile_change(profile, choice));
	if (!profile_write(profile, "SELECT count(*) FROM pooling"))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		TRY(profile_change(profile, steps[i]));
	return NULL;
}
