#include "collect/probes/rows.h"

#include <math.h>
#include <string.h>

#include "base/thread.h"
#include "collect/probes/timings.h"
#include "profile/histogram.h"
#include "profile/names.h"

#define LEAST_COVERAGE 0.7 // of the CPU time, for samples to stand in for calls

enum {
	MOST_STAT_ROWS = 100000,  // of threads that have ended; the rest are pooled by function
	MOST_UNCALLED_ROWS = 200, // of one module
};

struct stat_row {
	int64_t row;
	struct range calls;
	bool exact, changed;
	struct timings timings;
};

struct written_entry {
	int64_t row;
	uint64_t counted;
	bool was_exact, under_way;
};

// What has been written of an account.
struct account_rows {
	struct thread *thread;
	VEC(struct written_entry) entries;
};

// Where only a lower bound is known, the calls that were seen still have a mean.
static double calls_to_scale_by(const struct stat_row *stat)
{
	return fmax(stat->calls.likely, stat->calls.low);
}

static int64_t write_row(struct rows *rows, int64_t thread, int64_t function, const struct stat_row *stat)
{
	const struct timings *timings = &stat->timings;
	struct packed_histogram histogram;
	bool bounded = !isnan(stat->calls.likely),
	     is_covered = timings_cover(timings, calls_to_scale_by(stat));
	bool has_totals = bounded && is_covered;
	histogram_pack(timings->histogram, &histogram);
	int64_t row = profile_write(
		rows->session->profile,
		"INSERT OR REPLACE INTO probe_stat (rowid, thread, function, calls, "
		"calls_exact, calls_low, calls_high, "
		"timed_calls, time_exact, total_s, self_s, mean_s, min_s, max_s, histogram, callees_exact) "
		"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		sql_id(stat->row), thread, function, sql_integer_if(bounded, llround(stat->calls.likely)),
		stat->exact, llround(stat->calls.low), sql_integer_if(bounded, llround(stat->calls.high)),
		timings->timed, timings->exact && stat->exact, has_totals ? timings->total : NAN,
		has_totals ? timings->self : NAN, is_covered ? timings->mean : NAN, timings->least,
		timings->greatest, sql_blob(histogram.bytes, is_covered ? histogram.size : 0),
		timings->callees_exact);
	// A row that is not exact never becomes so.
	if (timings->timed && !(timings->exact && stat->exact))
		profile_write(
			rows->session->profile,
			"REPLACE INTO probe_doubt (rowid, thread, function, doubt_s) VALUES (?, ?, ?, ?)",
			row, thread, function,
			is_covered ? (1 - timings->low_share) * timings->mean * calls_to_scale_by(stat)
				   : NAN);
	return row;
}

static void write_refusal(struct rows *rows, struct module *module, const struct symbol *symbol,
			  const char *reason)
{
	profile_write(rows->session->profile, "INSERT OR IGNORE INTO probe_refusal VALUES (?, ?, ?)",
		      rows->session->run, module_function_id(module, symbol), reason);
}

static void add_to_pool(struct rows *rows, int64_t function, const struct stat_row *stat)
{
	struct map_entry *entry = map_insert(&rows->pooled, function);
	struct stat_row *pooled = entry->pointer;
	if (pooled) {
		timings_add(&pooled->timings, pooled->calls.low, &stat->timings, stat->calls.low);
		pooled->calls = range_sum(pooled->calls, stat->calls);
		pooled->exact &= stat->exact;
	} else {
		*(pooled = entry->pointer = ecalloc(1, sizeof(*pooled))) = *stat;
		pooled->row = 0;
	}
	pooled->changed = true;
	if (!stat->row)
		return;
	profile_write(rows->session->profile, "DELETE FROM probe_stat WHERE rowid = ?", stat->row);
	profile_write(rows->session->profile, "DELETE FROM probe_doubt WHERE rowid = ?", stat->row);
}

static double run_time_of(const struct rows *rows, uint64_t ticks)
{
	const struct session *session = rows->session;
	return fmin(fmax(tick_clock_time(&session->follower.ticks, ticks) - session->origin, 0),
		    session_time(session));
}

static struct account_rows *rows_of(struct rows *rows, struct account *account)
{
	if (!account->rows) {
		struct account_rows *created = account->rows = ecalloc(1, sizeof(*created));
		created->thread = tasks_thread(&rows->session->tasks, account->pid, account->tid,
					       run_time_of(rows, account->start_ticks));
	}
	return account->rows;
}

static struct account_copy copy_account(struct account *account)
{
	struct account_copy copy = { account };
	vec_each (entry, &account->entries) {
		const struct probe_state *state = entry->state;
		vec_push(&copy.entries,
			 { *entry, state->slot, state->placement->planned->module, probe_of(state)->symbol,
			   state->placement->place.bias + probe_of(state)->symbol->address,
			   state->counts && !state->in_cycle && !state->is_estimated && !state->is_partial &&
				   !state->stopped });
	}
	return copy;
}

static void note_misfit(struct rows *rows, const struct symbol *symbol)
{
	scoped(mem) char *name = symbol_display_name(symbol);
	scoped(mem) char *message =
		eformat("the probes' time for %s is withheld: it came to more than its thread's life", name);
	profile_add_notice(rows->session->profile, rows->session->run, message);
}

static void write_account(struct rows *rows, const struct account_copy *copy, bool last)
{
	const struct thread_block *block = copy->account->block;
	struct account_rows *written = rows_of(rows, copy->account);
	scoped(map_and_values) struct map open = { 0 };
	uint64_t end_ticks = last ? copy->account->end_ticks : ticks_now();
	close_open_calls(block, end_ticks, block->end_sp, &open);
	struct timing_scale scale = { rows->session->follower.ticks.seconds_per_tick,
				      rows->client->costs.timing };
	bool is_shared = written->thread->pooled || block->successors;
	bool pool = last && (is_shared || rows->stat_rows >= MOST_STAT_ROWS);
	while (written->entries.count < copy->entries.count)
		vec_push(&written->entries, { 0 });
	for (size_t i = 0; i < copy->entries.count; i++) {
		const struct entry_copy *source = &copy->entries.items[i];
		struct written_entry *before = &written->entries.items[i];
		// A call whose exits have gone may have ended long ago.
		const struct call_tally *tally =
			source->entry.is_timed ? map_pointer(&open, source->slot) : NULL;
		struct stat_row stat = { before->row, source->entry.calls, source->entry.is_exact };
		bool is_same = !tally && !before->under_way && source->entry.counted == before->counted &&
			       stat.exact == before->was_exact;
		if ((is_same && !last) || !(stat.calls.low > 0 || stat.calls.high > 0))
			continue;
		timings_from_tally(block, block->shared ? NULL : tally ?: tally_in(block, source->slot),
				   calls_to_scale_by(&stat), scale, &stat.timings);
		// A running thread's calls were read at the last beat, and its times only now.
		if (stat.exact && (double)stat.timings.timed > stat.calls.likely)
			stat.calls = exactly((double)stat.timings.timed);
		double life_s =
			((double)(last ? end_ticks : ticks_now()) - (double)copy->account->start_ticks) *
			scale.seconds_per_tick;
		if (!timings_fit(&stat.timings, life_s) && last)
			note_misfit(rows, source->symbol);
		if (block->shared)
			write_refusal(rows, source->module, source->symbol,
				      "threads that tare could not follow shared their counters");
		int64_t function = module_function_id(source->module, source->symbol);
		if (pool)
			add_to_pool(rows, function, &stat);
		else
			stat.row = write_row(rows,
					     is_shared ? tasks_pooled_thread(&rows->session->tasks)
						       : written->thread->id,
					     function, &stat);
		rows->stat_rows += last && !pool;
		*before =
			(struct written_entry){ stat.row, source->entry.counted, stat.exact, tally != NULL };
	}
}

static void take_last_words(struct rows *rows, struct account *account)
{
	struct tasks *tasks = &rows->session->tasks;
	const struct thread_block *block = account->block;
	struct thread *thread = rows_of(rows, account)->thread;
	bool has_words = account->has_exited && !block->successors;
	scoped(mem) char *name = estrndup(has_words ? block->name : account->name, sizeof(account->name));
	if (*name && !block->successors)
		tasks_name_thread(tasks, thread, name);
	if (!has_words)
		return;
	thread->cpu_s = (double)block->cpu_time[0] + (double)block->cpu_time[1] * 1e-9;
	if (thread != thread->process->main_thread)
		tasks_end_thread(tasks, thread, run_time_of(rows, account->end_ticks));
}

static void free_rows(struct account *account)
{
	struct account_rows *written = account->rows;
	if (written)
		vec_free(&written->entries);
	free(take(account->rows));
}

static void write_last(struct rows *rows, struct account_copy *copy)
{
	struct account *account = copy->account;
	write_account(rows, copy, true);
	if (rows->slow)
		slow_calls_read(rows->slow, copy, rows_of(rows, account)->thread, true);
	take_last_words(rows, account);
	if (account->block->shared)
		session_notice(rows->session,
			       "some threads had to share their counters, so their counts are lower bounds");
	if (account->block->successors && !rows->client->is_sampled)
		tasks_pool_threads(&rows->session->tasks, account->block->successors);
	free_rows(account);
	vec_free(&copy->entries);
}

struct stoppage {
	struct module *module;
	const struct symbol *symbol;
	const char *reason;
};

// What the main thread hands over at one time.
struct delivery {
	VEC(struct account_copy) accounts;
	VEC(struct stoppage) refusals;
	VEC(const struct planned_module *) placed; // for the first time
};

static void drop_delivery(struct delivery *delivery)
{
	vec_each (copy, &delivery->accounts)
		vec_free(&copy->entries);
	vec_free(&delivery->accounts);
	vec_free(&delivery->refusals);
	vec_free(&delivery->placed);
}

static void list_refusals(struct rows *rows, const struct levels *levels, struct delivery *delivery)
{
	vec_each (state, &levels->states.list)
		if ((*state)->stopped)
			vec_push(&delivery->refusals, { (*state)->placement->planned->module,
							probe_of(*state)->symbol, (*state)->stopped });
	vec_each (placement, &levels->states.space->placements) {
		const struct planned_module *planned = (*placement)->planned;
		if (!(*placement)->has_slots)
			continue;
		uint64_t *known = &map_insert(&rows->refusals, (uintptr_t)planned)->number;
		if (!*known && ++*known)
			vec_push(&delivery->placed, planned);
		for (; *known <= planned->plan.refusals.count; ++*known) {
			const struct refusal *refusal = &planned->plan.refusals.items[*known - 1];
			vec_push(&delivery->refusals, { planned->module, refusal->symbol, refusal->reason });
		}
	}
}

// Functions that the user named have a row even if they are never called. Such a plan is whole, and gains no
// probes.
static void write_uncalled(struct rows *rows, const struct planned_module *planned)
{
	if (!rows->client->selection.includes.patterns.count ||
	    planned->plan.probes.count > MOST_UNCALLED_ROWS)
		return;
	vec_each (probe, &planned->plan.probes)
		profile_write(rows->session->profile,
			      "INSERT INTO probe_stat (thread, function, calls, calls_exact, calls_low, "
			      "calls_high, "
			      "timed_calls, time_exact) VALUES (?, ?, 0, 1, 0, 0, 0, 1)",
			      rows->session->root->main_thread->id,
			      module_function_id(planned->module, probe->symbol));
}

static void write_refusals(struct rows *rows, const struct delivery *delivery)
{
	vec_each (refusal, &delivery->refusals)
		write_refusal(rows, refusal->module, refusal->symbol, refusal->reason);
	vec_each (planned, &delivery->placed)
		write_uncalled(rows, *planned);
}

static void collect_ended(struct rows *rows, struct delivery *delivery)
{
	struct client *client = rows->client;
	LOCKED(&client->follower->lock);
	for (size_t i = client->spaces.count; i--;) {
		struct levels *levels = client->spaces.items[i];
		vec_each (account, &levels->accounts.ended)
			vec_push(&delivery->accounts, copy_account(*account));
		levels->accounts.ended.count = 0;
		if (!levels->has_ended)
			continue;
		list_refusals(rows, levels, delivery);
		coverage_add(&rows->coverage, client, levels);
		client_release_space(client, i);
	}
}

void rows_write_ended(struct rows *rows)
{
	scoped(delivery) struct delivery delivery = { 0 };
	collect_ended(rows, &delivery);
	session_drain_events(rows->session); // of their processes
	write_refusals(rows, &delivery);
	vec_each (copy, &delivery.accounts) {
		write_last(rows, copy);
		LOCKED(&rows->client->follower->lock);
		client_release_account(rows->client, copy->account);
	}
}

static void collect_running(struct rows *rows, struct delivery *delivery)
{
	LOCKED(&rows->client->follower->lock);
	vec_each (levels, &rows->client->spaces) {
		list_refusals(rows, *levels, delivery);
		vec_each (account, &(*levels)->accounts.running) {
			accounts_settle(&(*levels)->accounts, *account, (*levels)->cpu_s);
			vec_push(&delivery->accounts, copy_account(*account));
		}
	}
}

static void copy_callers(struct rows *rows, struct delivery *delivery)
{
	LOCKED(&rows->client->follower->lock);
	vec_each (levels, &rows->client->spaces) {
		vec_each (account, &(*levels)->accounts.running)
			if ((*account)->entries.count)
				vec_push(&delivery->accounts, copy_account(*account));
		vec_each (account, &(*levels)->accounts.ended)
			vec_push(&delivery->accounts, copy_account(*account));
	}
}

void rows_read_slow_calls(struct rows *rows)
{
	if (!rows->slow)
		return;
	scoped(delivery) struct delivery delivery = { 0 };
	copy_callers(rows, &delivery);
	vec_each (copy, &delivery.accounts)
		slow_calls_read(rows->slow, copy, rows_of(rows, copy->account)->thread, false);
	slow_calls_judge(rows->slow, false);
}

static void write_pooled(struct rows *rows)
{
	map_each (entry, &rows->pooled) {
		struct stat_row *pooled = entry->pointer;
		if (pooled->changed)
			pooled->row = write_row(rows, tasks_pooled_thread(&rows->session->tasks),
						(int64_t)entry->key, pooled);
		pooled->changed = false;
	}
}

static void write_levels(struct rows *rows)
{
	struct session *session = rows->session;
	pthread_mutex_lock(&session->follower.lock);
	scoped(vec) __auto_type changes = rows->client->log.unwritten;
	rows->client->log.unwritten = (__typeof__(changes)){ 0 };
	pthread_mutex_unlock(&session->follower.lock);
	vec_each (change, &changes)
		profile_write(
			session->profile, "INSERT INTO probe_level VALUES (?, ?, ?, ?, ?)",
			tasks_thread(&session->tasks, change->pid, change->pid, change->time)->process->id,
			module_function_id(change->module, change->symbol), change->time, change->level,
			sql_integer_if(change->stride, change->stride));
}

static void write_completions(struct rows *rows)
{
	struct session *session = rows->session;
	bool trusts_samples = session->sampled_s >= LEAST_COVERAGE * session_cpu_seconds(session);
	pthread_mutex_lock(&session->follower.lock);
	scoped(vec) completions_t completions =
		coverage_complete(&rows->coverage, rows->client, trusts_samples);
	pthread_mutex_unlock(&session->follower.lock);
	const char *reason = !budget_is_limited(&session->budget)
				     ? "some process ran it without probes"
				     : "not counted all the time, to hold the budget";
	// An estimate that was of no use at the last save may be by now.
	profile_write(session->profile, "DELETE FROM probe_total");
	vec_each (completion, &completions) {
		struct range calls = completion->calls;
		bool is_known = !isnan(calls.likely);
		if (calls.low > 0)
			profile_write(
				session->profile, "REPLACE INTO probe_total VALUES (?, ?, ?, ?, ?, ?)",
				session->run, module_function_id(completion->module, completion->symbol),
				sql_integer_if(is_known, llround(calls.likely)), llround(calls.low),
				sql_integer_if(is_known, llround(calls.high)), is_known ? NULL : reason);
	}
}

static void note_limits(struct rows *rows)
{
	struct session *session = rows->session;
	scoped(mem) char *uncounted = coverage_describe(&rows->coverage, rows->client);
	if (uncounted)
		session_notice(session, "%s", uncounted);
	// Only for those who look: a busy program's levels change all the time.
	if (rows->client->log.count > MOST_LEVEL_CHANGES) {
		scoped(mem) char *message = eformat("the levels view holds the first %d of %zu changes",
						    MOST_LEVEL_CHANGES, rows->client->log.count);
		profile_add_notice(session->profile, session->run, message);
	}
	if (rows->stat_rows >= MOST_STAT_ROWS)
		session_notice(session, "later threads' figures are pooled in one row, '(others)', to keep "
					"the profile small");
	scoped(strings) strings_t complaints = selection_complaints(&rows->client->selection, !uncounted);
	vec_each (complaint, &complaints)
		session_notice(session, "%s", *complaint);
}

void rows_flush(struct rows *rows, bool last)
{
	rows_write_ended(rows);
	scoped(delivery) struct delivery delivery = { 0 };
	collect_running(rows, &delivery);
	session_drain_events(rows->session);
	write_refusals(rows, &delivery);
	vec_each (copy, &delivery.accounts)
		write_account(rows, copy, false);
	write_pooled(rows);
	profile_write(rows->session->profile, "REPLACE INTO probe_clock VALUES (?, ?)", rows->session->run,
		      rows->client->costs.timing / 2);
	write_levels(rows);
	write_completions(rows);
	if (rows->slow) {
		slow_calls_judge(rows->slow, last);
		slow_calls_write(rows->slow);
	}
	if (last)
		note_limits(rows);
}

void drop_rows(struct rows *rows)
{
	vec_each (levels, &rows->client->spaces) {
		vec_each (account, &(*levels)->accounts.running)
			free_rows(*account);
		vec_each (account, &(*levels)->accounts.ended)
			free_rows(*account);
	}
	drop_coverage(&rows->coverage);
	drop_map_and_values(&rows->pooled);
	drop_map(&rows->refusals);
}
