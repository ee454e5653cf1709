#include "profile/narrow_samples.h"

#include "base/memory.h"
#include "base/scope.h"

const char *const tables_of_samples[] = { "sample_stack",   "sample_slice",  "sample_function",
					  "sample_inlined", "sample_spread", "wait_stack",
					  "wait_slice",     "thread_time",   NULL };

#define RUN_OF_THREAD                                                                                        \
	" JOIN (SELECT thread.id AS thread, run FROM thread JOIN process ON process.id = process) USING "    \
	"(thread)"
#define CLIP(table, amount)                                                                                  \
	"DELETE FROM " table                                                                                 \
	" WHERE (SELECT start_us + length_us <= from_us OR start_us >= until_us FROM span)",                 \
		"UPDATE " table " SET (start_us, length_us, " amount                                         \
		") = (SELECT first, last - first, " amount " * (last - first) / max(length_us, 1) "          \
		"FROM (SELECT max(start_us, from_us) AS first, min(start_us + length_us, until_us) AS last " \
		"FROM span))"

// A slice of a long run stands for several samples, with the stack of just one. So it is worth no more than
// one, unless its run has too few to have been thinned.
static const char *const within_span[] = {
	"CREATE TEMP TABLE thinned AS SELECT run FROM sample_slice" RUN_OF_THREAD
	" GROUP BY run HAVING count(*) >= 128",
	CLIP("sample_slice", "cpu_us"),
	CLIP("wait_slice", "blocked_us"),
	"CREATE TEMP TABLE part AS SELECT thread, stack, max(CAST(round(total(cpu_us) / 1e6 * "
	"sample_run.samples / sampled_s) AS INTEGER), 1) AS samples, "
	"sum(cpu_us) AS self_us, coalesce(CAST(total(cpu_us) * spinning_us / sample_stack.self_us AS "
	"INTEGER), 0) AS spinning_us, "
	"iif(run IN thinned, total(cpu_us / 1e6 * cpu_us / 1e6), 0) AS variance "
	"FROM sample_slice" RUN_OF_THREAD
	" JOIN sample_run USING (run) LEFT JOIN sample_stack USING (thread, stack) GROUP BY thread, stack",
	"DELETE FROM sample_stack",
	"INSERT INTO sample_stack SELECT thread, stack, samples, self_us, spinning_us FROM part",
	// A slice does not say which of a stack's objects it waited for.
	"CREATE TEMP TABLE waited AS SELECT thread, stack, "
	"coalesce((SELECT iif(count(*) = 1, object, '') FROM wait_stack w WHERE w.thread = s.thread AND "
	"w.stack = s.stack), ''), "
	"count(*), 0, sum(blocked_us), total(blocked_us / 1e6 * blocked_us / 1e6) FROM wait_slice s GROUP BY "
	"thread, stack",
	"DELETE FROM wait_stack",
	"INSERT INTO wait_stack SELECT * FROM waited",
	"UPDATE thread_time SET (on_cpu_s, spinning_s, samples) = (SELECT total(self_us) / 1e6, "
	"total(spinning_us) / 1e6, "
	"coalesce(sum(samples), 0) FROM sample_stack WHERE thread = thread_time.thread), ready_s = NULL, "
	"exact = 0, overhead_s = 0, "
	"blocked_s = (SELECT sum(estimated_us) / 1e6 FROM wait_stack WHERE thread = thread_time.thread)",
	NULL,
};

static const char *const whole[] = { "CREATE TEMP TABLE part AS SELECT *, 0 AS variance FROM sample_stack",
				     NULL };

// A recursive function counts once in a stack. Where samples came in bursts, a part keeps its share of the
// variance.
static const char *const by_function[] = {
	"CREATE TEMP TABLE leaves AS SELECT run, stack AS leaf, sum(samples) AS samples, sum(self_us) AS us, "
	"sum(spinning_us) AS spinning_us, total(variance) AS variance FROM part" RUN_OF_THREAD
	" GROUP BY 1, 2",
	"CREATE TEMP TABLE totals AS WITH RECURSIVE frames(leaf, id) AS (SELECT leaf, leaf FROM leaves UNION "
	"SELECT leaf, parent FROM frames JOIN stack USING (id) WHERE parent < id), "
	"held AS MATERIALIZED (SELECT leaf, coalesce(origin, function) AS function, min(is_native IS 1) AS "
	"is_copy FROM frames "
	"JOIN stack USING (id) LEFT JOIN inlined_copy USING (function) GROUP BY 1, 2), "
	"holders AS MATERIALIZED (SELECT stack AS leaf, function AS holder FROM _stack_holders) "
	"SELECT run, function, is_copy, sum(samples * (function IS holder)) AS self_samples, sum(samples) AS "
	"total_samples, "
	"sum(us * (function IS holder)) AS self_us, sum(us) AS total_us, sum(spinning_us) AS spinning_us, "
	"total(variance * (function IS holder)) AS self_variance, total(variance) AS total_variance "
	"FROM leaves JOIN held USING (leaf) LEFT JOIN holders USING (leaf) GROUP BY 1, 2, 3",
	"CREATE TEMP TABLE spreads AS SELECT run, function, "
	"max(t.self_variance, coalesce(s.self_variance * t.self_us / f.self_us, 0)) AS of_self, "
	"max(t.total_variance, coalesce(s.total_variance * t.total_us / f.total_us, 0)) AS of_total FROM "
	"totals t "
	"LEFT JOIN sample_spread s USING (run, function) LEFT JOIN sample_function f USING (run, function) "
	"WHERE NOT is_copy",
	"DELETE FROM sample_spread",
	"INSERT INTO sample_spread SELECT * FROM spreads WHERE of_total > 0",
	"DELETE FROM sample_function",
	"INSERT INTO sample_function SELECT run, function, self_samples, total_samples, self_us, total_us, "
	"spinning_us "
	"FROM totals WHERE NOT is_copy",
	"DELETE FROM sample_inlined",
	"INSERT INTO sample_inlined SELECT run, function, total_samples, total_us FROM totals WHERE is_copy",
	// Where probes saw only some of a run's calls, those of a part are a lower bound.
	"CREATE TEMP TABLE least AS SELECT run, function, sum(probe_stat.calls_low) AS calls FROM "
	"probe_stat" RUN_OF_THREAD " JOIN probe_total USING (run, function) GROUP BY 1, 2",
	"DELETE FROM probe_total",
	"INSERT INTO probe_total SELECT run, function, NULL, calls, NULL, 'its calls are estimated only for "
	"the whole run' FROM least",
	NULL,
};

static const char *const cpu_of_threads[] = {
	"UPDATE thread SET cpu_s = (SELECT on_cpu_s FROM thread_time WHERE thread = thread.id)",
	"UPDATE process SET cpu_s = (SELECT sum(cpu_s) FROM thread WHERE process = process.id)",
	NULL,
};

static struct error *execute(struct profile *profile, const char *const *statements)
{
	for (; *statements; statements++)
		TRY(profile_change(profile, *statements));
	return NULL;
}

struct error *narrow_samples(struct profile *profile, const struct span *span, bool splits_processes)
{
	if (span) {
		scoped(mem) char *sql =
			eformat("CREATE TEMP TABLE span AS SELECT %.0f AS from_us, %.0f AS until_us",
				1e6 * span->from, 1e6 * span->until);
		TRY(profile_change(profile, sql));
	}
	TRY(execute(profile, span ? within_span : whole));
	TRY(execute(profile, by_function));
	TRY(span || splits_processes ? execute(profile, cpu_of_threads) : NULL);
	return profile_change(profile,
			      "UPDATE run SET cpu_s = (SELECT sum(cpu_s) FROM process WHERE run = run.id)");
}
