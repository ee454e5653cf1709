#include "collect/probes/accounts.h"

#include <math.h>
#include <sys/param.h>

#include "collect/probes/timings.h"

// The agent may move an amount from one half to the other between the two loads.
uint64_t cell_calls(const struct cell *cell)
{
	for (int attempts = 0;; attempts++) {
		uint64_t base = __atomic_load_n(&cell->base, __ATOMIC_ACQUIRE),
			 ticket = __atomic_load_n(&cell->ticket, __ATOMIC_ACQUIRE);
		if (base == (uint64_t)__atomic_load_n(&cell->base, __ATOMIC_ACQUIRE) || attempts == 100)
			return (base + ticket) % (1ULL << 56);
	}
}

uint64_t accounts_calls(const struct accounts *accounts, const struct probe_state *state)
{
	uint64_t calls = state->calls_of_ended;
	vec_each (account, &accounts->running)
		calls += cell_calls(&(*account)->block->cells[state->slot]);
	return calls;
}

bool accounts_is_active(const struct accounts *accounts, const struct probe_state *state)
{
	vec_each (account, &accounts->running) {
		const struct call_tally *tally = tally_in((*account)->block, state->slot);
		if (tally && tally->active)
			return true;
	}
	return false;
}

void accounts_add(struct accounts *accounts, struct thread_block *block, uint32_t index)
{
	const struct space *space = accounts->states->space;
	struct account *account = *vec_push(&accounts->running, ecalloc(1, sizeof(*account)));
	*account = (struct account){ block, index, space->pid, block->tid, block->start_ticks };
	if (space->inner_pid != space->pid)
		account->tid = proc_outer_id(space->pid, account->tid) ?: space->pid;
}

static void add_entry(struct account *account, struct probe_state *state)
{
	if (state && !map_insert(&account->listed_slots, state->slot)->number++)
		vec_push(&account->entries, { .state = state });
}

static void list_new_functions(struct states *states, struct account *account)
{
	const struct thread_block *block = account->block;
	// Only the last place can be one that the thread has claimed and not yet filled.
	for (uint32_t count = MIN(block->called_count, MOST_SLOTS); account->listed < count;
	     account->listed++) {
		uint32_t called = __atomic_load_n(&block->called[account->listed], __ATOMIC_RELAXED);
		if (!called && account->listed + 1 == count)
			break;
		add_entry(account, states_at(states, called - 1));
	}
	// The first thread takes the estimated calls that no other has a claim to.
	while (account->tid == account->pid && account->estimated_listed < states->estimated.count)
		add_entry(account, states->estimated.items[account->estimated_listed++]);
}

// The program may have written anything to its block.
static double growth(uint64_t *known, uint64_t found)
{
	double more = found > *known && found < 1ULL << 56 ? (double)(found - *known) : 0;
	*known += (uint64_t)more;
	return more;
}

void usage_add(struct usage *sum, struct usage more, double share)
{
	*sum = (struct usage){ sum->counting + share * more.counting, sum->timing + share * more.timing,
			       sum->slow + share * more.slow, sum->timed + share * more.timed,
			       sum->wasted + share * more.wasted };
}

static struct usage read_account(struct states *states, struct account *account,
				 const struct probe_costs *costs, double tick)
{
	enum { ENOUGH_FOR_MEAN = 16 };
	const struct thread_block *block = account->block;
	struct usage usage = { 0 };
	double idle_returns = growth(&account->idle_returns, block->idle_returns);
	list_new_functions(states, account);
	vec_each (entry, &account->entries) {
		struct probe_state *state = entry->state;
		uint64_t more = (uint64_t)growth(&entry->counted, cell_calls(&block->cells[state->slot]));
		if (!more)
			continue;
		state->beat_calls += more;
		state->beat_peak = MAX(state->beat_peak, more);
		usage.counting += (double)more * (costs->count + (state->times ? costs->exit : 0));
		idle_returns -= state->times && state->return_points.count ? (double)more : 0;
		const struct call_tally *tally = state->times ? tally_in(block, state->slot) : NULL;
		if (tally && tally->timed >= ENOUGH_FOR_MEAN)
			state->demand.mean_s = (double)tally->sum / (double)tally->weight * tick;
	}
	usage.wasted = fmax(idle_returns, 0) * costs->exit;
	usage.counting += usage.wasted;
	usage.timed = growth(&account->timed, block->timed);
	usage.timing = usage.timed * (costs->timing + states->space->observer_cost);
	usage.slow = fmax(growth(&account->slow_ticks, block->slow_ticks) * tick -
				  growth(&account->slow_timed, block->slow_timed) * costs->slow,
			  0);
	return usage;
}

// Calls are estimated for a process, and shared out among its threads by what each was seen to make.
static struct range missed_by(const struct accounts *accounts, const struct account_entry *entry)
{
	const struct probe_state *state = entry->state;
	double unclaimed = (double)(accounts_calls(accounts, state) - state->calls_of_ended);
	double share =
		unclaimed > 0 ? fmin((double)entry->counted / unclaimed, 1) : accounts->running.count == 1;
	struct range left = range_difference(estimate_missed(&state->estimate), state->missed_given);
	left.likely = fmax(left.likely, 0);
	return range_times((struct range){ left.likely, fmin(fmax(left.low, 0), left.likely),
					   fmax(left.high, left.likely) },
			   share);
}

void accounts_settle(struct accounts *accounts, struct account *account, double cpu_s)
{
	vec_each (entry, &account->entries) {
		const struct probe_state *state = entry->state;
		bool may_have_come_back =
			state->placement->was_unloaded &&
			(accounts->has_missed_loads || state->placement->planned->has_run_unprobed);
		bool is_bounded = !state->stopped && !may_have_come_back && !state->is_partial &&
				  !account->block->shared && estimate_is_usable(&state->estimate, cpu_s);
		double counted = (double)entry->counted;
		entry->is_exact = is_bounded && !state->is_estimated;
		entry->is_timed = state->times;
		entry->calls = !is_bounded       ? (struct range){ NAN, counted, NAN }
			       : entry->is_exact ? exactly(counted)
						 : range_sum(exactly(counted), missed_by(accounts, entry));
	}
}

static void end_account(struct accounts *accounts, size_t index, double cpu_s)
{
	struct account *account = accounts->running.items[index];
	accounts_settle(accounts, account, cpu_s);
	vec_each (entry, &account->entries) {
		entry->state->calls_of_ended += entry->counted;
		if (!isnan(entry->calls.likely))
			entry->state->missed_given =
				range_sum(entry->state->missed_given,
					  range_difference(entry->calls, exactly((double)entry->counted)));
	}
	vec_swap_remove(&accounts->running, index);
	vec_push(&accounts->ended, account);
}

// After this no new thread moves in.
static bool claim(struct account *account)
{
	uint32_t ended = BLOCK_ENDED;
	account->has_exited = account->block->status == ended &&
			      __atomic_compare_exchange_n(&account->block->status, &ended, BLOCK_CLAIMED,
							  false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
	account->end_ticks = account->has_exited ? account->block->end_ticks : account->end_ticks;
	return account->has_exited;
}

static double sum_of(struct usage usage)
{
	return usage.counting + usage.timing + usage.slow;
}

void accounts_read(struct accounts *accounts, const struct probe_costs *costs, double seconds_per_tick,
		   struct usage *all, struct usage *most)
{
	*all = *most = (struct usage){ 0 };
	for (size_t i = accounts->running.count; i--;) {
		struct account *account = accounts->running.items[i];
		// A block that threads keep moving into is left to them.
		bool has_ended =
			account->tid != account->pid && !account->block->successors && claim(account);
		struct usage usage = read_account(accounts->states, account, costs, seconds_per_tick);
		usage_add(all, usage, 1);
		accounts->idle_point =
			usage.wasted > all->wasted / 2 ? account->block->idle_point : accounts->idle_point;
		*most = sum_of(usage) > sum_of(*most) ? usage : *most;
		account->is_free = has_ended;
		if (has_ended)
			end_account(accounts, i, INFINITY);
	}
}

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

void accounts_grant(struct accounts *accounts, struct credit more)
{
	vec_each (account, &accounts->running) {
		struct thread_block *block = (*account)->block;
		block->credit = (struct credit){ add_saturating((*account)->timed, more.timed),
						 add_saturating(block->passed, more.passed) };
	}
}

void accounts_end(struct accounts *accounts, uint64_t end_ticks, double cpu_s, bool is_gone)
{
	while (accounts->running.count) {
		size_t index = accounts->running.count - 1;
		if (index && accounts->running.items[index]->tid == accounts->running.items[index]->pid)
			index--;
		struct account *account = accounts->running.items[index];
		account->end_ticks = end_ticks;
		account->is_free = claim(account) || is_gone;
		end_account(accounts, index, cpu_s);
	}
}

void account_free(struct account *account)
{
	vec_free(&account->entries);
	drop_map(&account->listed_slots);
	free(account);
}
