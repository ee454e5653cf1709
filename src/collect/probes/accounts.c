// Reads the threads' blocks: which functions they have called, how often, and what that has cost them.
#include <math.h>
#include <sys/param.h>

#include "collect/probes/prober.h"

// The agent may move an amount from one half to the other between the two loads.
static uint64_t cell_calls(const struct cell *cell)
{
	for (int attempts = 0;; attempts++) {
		uint64_t base = __atomic_load_n(&cell->base, __ATOMIC_ACQUIRE),
			 ticket = __atomic_load_n(&cell->ticket, __ATOMIC_ACQUIRE);
		if (base == (uint64_t)__atomic_load_n(&cell->base, __ATOMIC_ACQUIRE) || attempts == 100)
			return (base + ticket) % (1ULL << 56);
	}
}

uint64_t calls_counted(const struct space *space, const struct probe_state *state)
{
	uint64_t calls = state->calls_of_ended;
	vec_each (account, &space->accounts)
		calls += cell_calls(&(*account)->block->cells[state->slot]);
	return calls;
}

static double run_time_of(const struct prober *prober, uint64_t ticks)
{
	return fmin(fmax(tick_clock_time(&prober->ticks, ticks) - prober->session->origin, 0),
		    session_time(prober->session));
}

void accounts_discover(struct prober *prober)
{
	uint32_t limit =
		MIN(__atomic_load_n(&prober->host.board->block_limit, __ATOMIC_ACQUIRE), MOST_BLOCKS);
	for (uint32_t index = 0; index < limit; index++) {
		struct thread_block *block =
			prober->accounts[index] ? NULL : board_block(&prober->host, index);
		struct space *space = block ? map_pointer(&prober->spaces_by_id, block->space) : NULL;
		if (!space || space->memory < 0 || block->pid <= 0 || block->tid <= 0)
			continue;
		struct account *account = prober->accounts[index] = ecalloc(1, sizeof(*account));
		account->index = index;
		account->block = block;
		account->space = space;
		account->started = run_time_of(prober, block->start_ticks);
		account->cost = prober->costs.new_thread;
		vec_push(&space->accounts, account);
		account->thread = follow_thread(prober, space, block->pid, block->tid, account->started);
	}
}

static void add_entry(struct account *account, struct probe_state *state)
{
	if (!state || account->has_entry[state->slot / 8] >> state->slot % 8 & 1)
		return;
	account->has_entry[state->slot / 8] |= 1 << state->slot % 8;
	vec_push(&account->entries, { .state = state });
}

static void list_new_functions(struct prober *prober, struct account *account)
{
	const struct thread_block *block = account->block;
	// Only the last place can be one that the thread has claimed and not yet filled.
	for (uint32_t count = MIN(block->called_count, MOST_SLOTS); account->listed < count;
	     account->listed++) {
		uint32_t called = __atomic_load_n(&block->called[account->listed], __ATOMIC_RELAXED);
		if (!called && account->listed + 1 == count)
			break;
		add_entry(account, space_state(prober, account->space, called - 1));
		account->cost += prober->costs.first_call;
	}
	while (account->estimated_listed < account->space->estimated.count)
		add_entry(account, account->space->estimated.items[account->estimated_listed++]);
}

// Gives what the function's timed calls have cost beyond the usual, for being few.
static double read_tally(const struct prober *prober, struct ledger_entry *entry, const struct tally *tally,
			 double span)
{
	if (!tally || tally->timed <= entry->timed)
		return 0;
	double more = (double)(tally->timed - entry->timed);
	entry->timed = tally->timed;
	if (entry->timed >= 16)
		entry->state->demand.mean_s =
			(double)tally->sum / (double)tally->weight * prober->ticks.seconds_per_tick;
	return more * prober->costs.timing * (timing_cost_factor(more / span) - 1);
}

void account_read(struct prober *prober, struct account *account)
{
	const struct thread_block *block = account->block;
	double now = session_time(prober->session),
	       span = fmax(now - fmax(account->read_at, account->started), 1e-4);
	double correction = pace_cost_correction(&account->space->pace);
	account->read_at = now;
	list_new_functions(prober, account);
	vec_each (entry, &account->entries) {
		struct probe_state *state = entry->state;
		uint64_t calls = cell_calls(&block->cells[state->slot]);
		if (calls <= entry->calls)
			continue;
		uint64_t more = calls - entry->calls;
		entry->calls = calls;
		state->beat_calls += more;
		state->beat_peak = MAX(state->beat_peak, more);
		double rate = state->in_cycle ? state->demand.rate : (double)more / span;
		account->cost += (double)more * state->count_cost * count_cost_factor(rate) * correction +
				 read_tally(prober, entry, tally_in(block, state->slot), span);
	}
	uint64_t timed = MAX(block->timed, account->timed);
	account->cost +=
		(double)(timed - account->timed) * (prober->costs.timing + account->space->observer_cost);
	account->timed = timed;
}

void accounts_describe(struct prober *prober, const struct space *space)
{
	vec_each (account, &space->accounts) {
		struct thread *thread = (*account)->thread;
		bool wanted = !thread->pooled && (*account)->block->status == BLOCK_RUNNING;
		scoped(mem) char *name = wanted ? proc_read(thread->tid, "comm", NULL) : NULL;
		if (name) {
			name[strcspn(name, "\n")] = '\0';
			tasks_name_thread(&prober->session->tasks, thread, name);
		}
	}
}

static void take_last_words(struct prober *prober, const struct account *account)
{
	const struct thread_block *block = account->block;
	struct thread *thread = account->thread;
	scoped(mem) char *name = estrndup(block->name, sizeof(block->name));
	tasks_name_thread(&prober->session->tasks, thread, name);
	thread->cpu_s = (double)block->cpu_time[0] + (double)block->cpu_time[1] * 1e-9;
	if (thread->ended || thread == thread->process->main_thread)
		return;
	tasks_end_thread(&prober->session->tasks, thread, run_time_of(prober, block->end_ticks));
	session_announce(prober->session, THREAD_ENDED, thread);
}

void account_end(struct prober *prober, struct account *account, bool block_is_free)
{
	struct space *space = account->space;
	const struct thread_block *block = account->block;
	bool exited = block->status == BLOCK_ENDED;
	account_read(prober, account);
	rows_write_account(prober, account, exited ? block->end_ticks : space->leaving_ticks ?: __builtin_ia32_rdtsc(), true);
	vec_each (entry, &account->entries)
		entry->state->calls_of_ended += entry->calls;
	prober->ended_peak_cost = fmax(prober->ended_peak_cost, account->cost);
	prober->ended_cost += account->cost;
	if (exited)
		take_last_words(prober, account);
	if (block->shared)
		session_notice(prober->session,
			       "some threads had to share their counters, so their counts are lower bounds");
	if (block_is_free && !block->shared)
		board_recycle_block(&prober->host, account->index);
	else
		account->block->space = 0; // so that it is not found again

	for (size_t i = space->accounts.count; i--;)
		if (space->accounts.items[i] == account) {
			vec_swap_remove(&space->accounts, i);
			break;
		}
	prober->accounts[account->index] = NULL;
	vec_free(&account->entries);
	free(account);
}

void accounts_end_process(struct prober *prober, pid_t pid)
{
	accounts_discover(prober);
	vec_each (space, &prober->spaces)
		for (size_t i = (*space)->accounts.count; i-- && (*space)->process->pid != pid;)
			if ((*space)->accounts.items[i]->thread->process->pid == pid)
				account_end(prober, (*space)->accounts.items[i],
					    prober->session->ended_at == 0);
}
