// Writes what the probes have seen into the profile.
#include <math.h>

#include "base/text.h"
#include "collect/probes/prober.h"
#include "profile/histogram.h"
#include "profile/names.h"

#define SHORTEST_THINNED_MEAN 5.5 // timing costs: the first cache misses of a rare timing would swamp less

enum {
	MOST_STAT_ROWS = 100000, // of threads that have ended; the rest are pooled by function
	MOST_LEVEL_ROWS = 20000,
	MOST_UNCALLED_ROWS = 200, // of one module
};

struct stat_row {
	int64_t row;
	double calls, low, high; // NAN, both, if only `low` is known
	bool exact, changed;
	struct timings timings;
};

static int64_t write_row(struct prober *prober, int64_t thread, int64_t function, const struct stat_row *stat)
{
	const struct timings *timings = &stat->timings;
	struct packed_histogram histogram;
	histogram_pack(timings->histogram, &histogram);
	bool bounded = !isnan(stat->calls);
	return profile_write(
		prober->session->profile,
		"INSERT OR REPLACE INTO probe_stat (rowid, thread, function, calls, "
		"calls_exact, calls_low, calls_high, "
		"timed_calls, time_exact, total_s, self_s, mean_s, min_s, max_s, histogram, callees_exact) "
		"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		sql_id(stat->row), thread, function, sql_integer_if(bounded, llround(stat->calls)),
		stat->exact, llround(stat->low), sql_integer_if(bounded, llround(stat->high)), timings->timed,
		timings->exact && stat->exact, timings->total, timings->self, timings->mean, timings->least,
		timings->greatest, sql_blob(histogram.bytes, histogram.size), timings->callees_exact);
}

// Calls are estimated for a process, and shared out among its threads by what each was seen to make.
static void count_calls(struct account *account, const struct ledger_entry *entry, bool last,
			struct stat_row *stat)
{
	struct probe_state *state = entry->state;
	double counted = (double)entry->calls, missed = 0, margin = 0;
	if (state->inexact) {
		double unclaimed = (double)(calls_counted(account->space, state) - state->calls_of_ended);
		double share =
			unclaimed > 0 ? fmin(counted / unclaimed, 1) : account->space->accounts.count == 1;
		missed = share * fmax(state->estimate.missed - state->missed_given, 0);
		margin = share * fmax(estimate_margin(&state->estimate) - state->margin_given, 0);
		state->missed_given += last ? missed : 0;
		state->margin_given += last ? margin : 0;
	}
	bool bounded = !state->stopped && !account->block->shared &&
		       estimate_is_usable(&state->estimate, account->read_at - account->space->started);
	stat->exact = bounded && !state->inexact;
	stat->calls = bounded ? counted + missed : NAN;
	stat->low = counted + (bounded ? fmax(missed - margin, 0) : 0);
	stat->high = stat->calls + margin;
}

static void add_to_pool(struct prober *prober, int64_t function, const struct stat_row *stat)
{
	struct map_entry *entry = map_insert(&prober->pooled_rows, function);
	struct stat_row *pooled = entry->pointer;
	if (pooled) {
		timings_add(&pooled->timings, pooled->low, &stat->timings, stat->low);
		pooled->calls += stat->calls;
		pooled->low += stat->low;
		pooled->high += stat->high;
		pooled->exact &= stat->exact;
	} else {
		*(pooled = entry->pointer = ecalloc(1, sizeof(*pooled))) = *stat;
		pooled->row = 0;
	}
	pooled->changed = true;
	if (stat->row)
		profile_write(prober->session->profile, "DELETE FROM probe_stat WHERE rowid = ?", stat->row);
}

void rows_write_account(struct prober *prober, struct account *account, uint64_t end_ticks, bool last)
{
	const struct thread_block *block = account->block;
	scoped(map_and_values) struct map open = { 0 };
	close_open_calls(block, end_ticks, block->end_sp, &open);
	struct timing_scale scale = { prober->ticks.seconds_per_tick,
				      SHORTEST_THINNED_MEAN * prober->costs.timing };
	bool pool = last && (account->thread->pooled || prober->stat_rows >= MOST_STAT_ROWS);
	vec_each (entry, &account->entries) {
		const struct probe_state *state = entry->state;
		const struct tally *tally = map_pointer(&open, state->slot);
		bool under_way = tally != NULL;
		if (!last && !under_way && !entry->under_way && entry->calls == entry->written_calls)
			continue;
		struct stat_row stat = { .row = entry->row };
		count_calls(account, entry, last, &stat);
		if (!(stat.low > 0 || stat.high > 0))
			continue;
		timings_from_tally(block,
				   block->shared ? NULL
				   : tally       ? tally
						 : tally_in(block, state->slot),
				   isnan(stat.calls) ? INFINITY : stat.calls, scale, &stat.timings);
		if (block->shared)
			rows_write_refusal(prober, placement_of(account->space, state)->planned,
					   probe_of(account->space, state)->symbol,
					   "threads that tare could not follow shared their counters");
		if (pool)
			add_to_pool(prober, function_id_of(account->space, state), &stat);
		else
			entry->row = write_row(prober, account->thread->id,
					       function_id_of(account->space, state), &stat);
		prober->stat_rows += last && !pool;
		entry->written_calls = entry->calls;
		entry->under_way = under_way;
	}
}

void rows_write_pooled(struct prober *prober)
{
	map_each (entry, &prober->pooled_rows) {
		struct stat_row *pooled = entry->pointer;
		if (pooled->changed)
			pooled->row = write_row(prober, tasks_pooled_thread(&prober->session->tasks),
						(int64_t)entry->key, pooled);
		pooled->changed = false;
	}
}

void rows_write_uncalled(struct prober *prober, struct planned_module *planned)
{
	vec_each (probe, &planned->plan.probes)
		if (probe->counts && planned->plan.counting <= MOST_UNCALLED_ROWS)
			profile_write(prober->session->profile,
				      "INSERT INTO probe_stat (thread, function, calls, calls_exact, "
				      "calls_low, calls_high, timed_calls, "
				      "time_exact) VALUES (?, ?, 0, 1, 0, 0, 0, 1)",
				      prober->session->root->main_thread->id,
				      module_function_id(planned->module, probe->symbol));
}

void rows_write_refusal(struct prober *prober, struct planned_module *planned, const struct symbol *symbol,
			const char *reason)
{
	profile_write(prober->session->profile, "INSERT OR IGNORE INTO probe_refusal VALUES (?, ?, ?)",
		      prober->session->run, module_function_id(planned->module, symbol), reason);
}

static const char *level_name(const struct demand *demand)
{
	if (demand->presence != PRESENT)
		return demand->presence == WINDOWED ? "windowed" : "removed";
	return !demand->can_time || demand->stride == STRIDE_COUNTED ? "counted"
	       : demand->stride                                      ? "thinned"
								     : "timed";
}

void rows_log_level(struct prober *prober, const struct space *space, struct probe_state *state)
{
	const char *level = level_name(&state->demand);
	const char *before =
		state->logged_level ?: level_name(&(struct demand){ .can_time = state->demand.can_time });
	bool thinned = !strcmp(level, "thinned");
	if (!strcmp(level, before) && (!thinned || state->demand.stride == state->logged_stride))
		return;
	state->logged_level = level;
	state->logged_stride = state->demand.stride;
	if (++prober->level_rows <= MOST_LEVEL_ROWS)
		profile_write(prober->session->profile, "INSERT INTO probe_level VALUES (?, ?, ?, ?, ?)",
			      space->process->id, function_id_of(space, state), session_time(prober->session),
			      level, sql_integer_if(thinned, 1 << state->demand.stride));
}

void note_unprobed(struct prober *prober, const char *path, const char *reason)
{
	session_notice(prober->session, "%s is not probed: %s", base_name(path), reason);
	vec_each (known, &prober->unprobed)
		if (!strcmp(*known, path))
			return;
	vec_push(&prober->unprobed, estrdup(path));
}

void rows_note_limits(struct prober *prober)
{
	vec_each (path, &prober->unprobed)
		profile_write(prober->session->profile,
			      "INSERT OR IGNORE INTO probe_refusal SELECT DISTINCT ?, function, 'some "
			      "process ran it without probes' FROM probe_stat JOIN function ON function.id = "
			      "function JOIN module ON module.id = module WHERE path = ?",
			      prober->session->run, *path);
	// Only for those who look: a busy program's levels change all the time.
	if (prober->level_rows > MOST_LEVEL_ROWS) {
		scoped(mem) char *message = eformat("the levels view holds the first %d of %zu changes",
						    MOST_LEVEL_ROWS, prober->level_rows);
		profile_add_notice(prober->session->profile, prober->session->run, message);
	}
	if (prober->stat_rows >= MOST_STAT_ROWS)
		session_notice(prober->session, "later threads' figures are pooled in one row, '(others)', "
						"to keep the profile small");
}
