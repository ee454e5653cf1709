#include "collect/probes/client.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/invariant.h"
#include "base/thread.h"
#include "follow/spaces.h"

#define OWN_SHARE 0.003      // of a core, for the beats
#define SHORTEST_SLOW_S 1e-6 // keeping a call takes about as long
#define LONGEST_REST_S 0.25
#define LEAST_SHARE 0.25 // of the allowance: costs that no level can lower must not starve the probes

enum { MOST_NAMED_THREADS = 64, MOST_FAILURES = 8 };

static bool may_choose(void *context, const struct image *image)
{
	return selection_may_choose(&((struct client *)context)->selection, image);
}

static bool *choose(void *context, struct image *image)
{
	struct client *client = context;
	if (client->program && !strcmp(client->program, image->path) && image_symbols(image)->stripped)
		follower_notice(client->follower, STRIPPED_NOTICE, image->name);
	return selection_choose(&client->selection, image);
}

static struct allowance allowance_now(struct client *client, double share)
{
	struct budget *budget = client->follower->budget;
	double now = follower_time(client->follower);
	double rate = fmax(budget_allowance_for(budget, COST_PROBES, now),
			   LEAST_SHARE * budget_allowance(budget, now));
	return (struct allowance){ rate / share, budget_burst(budget, now) / share };
}

static void schedule_windows(struct client *client)
{
	double first = INFINITY;
	vec_each (levels, &client->spaces)
		if (!(*levels)->has_ended && (*levels)->states.space->leaving_at == 0)
			first = fmin(first, windows_due(&(*levels)->windows));
	client->window_timer.due = isfinite(first) ? *client->follower->origin + first : 0;
}

static void turn_windows(void *context)
{
	struct client *client = context;
	LOCKED(&client->follower->lock);
	vec_each (levels, &client->spaces)
		if (!(*levels)->has_ended &&
		    windows_due(&(*levels)->windows) <= follower_time(client->follower))
			windows_toggle(&(*levels)->windows);
	schedule_windows(client);
}

static struct error *get_ready(void *context)
{
	struct client *client = context;
	return client->costs.count > 0 ? NULL : calibrate(&client->follower->agent, &client->costs);
}

static void board_opened(void *context)
{
	struct client *client = context;
	struct follower *follower = client->follower;
	tick_clock_refine(&follower->ticks);
	const struct probe_costs *costs = &client->costs;
	double tick = follower->ticks.seconds_per_tick;
	struct board *board = follower->host.board;
	board->ns_per_tick = (uint64_t)(tick * 1e9 * (1 << NS_PER_TICK_BITS));
	board->inner_ticks = llround(costs->inner / tick);
	board->outer_ticks =
		llround((costs->count + costs->exit + costs->timing) / tick) - board->inner_ticks;
	board->slow_ticks = client->options->includes.count ? llround(SHORTEST_SLOW_S / tick) : 0;
	board->initial_credit = levels_credit(costs, allowance_now(client, 1));
	client->window_timer = (struct timer){ 0, turn_windows, client };
	loop_add_timer(follower->loop, &client->window_timer);
}

static void find_threads(void *context)
{
	struct client *client = context;
	struct board_host *host = &client->follower->host;
	uint32_t claimed = __atomic_load_n(&host->board->block_limit, __ATOMIC_ACQUIRE);
	uint32_t limit = MIN(claimed, MOST_BLOCKS);
	for (uint32_t index = 0; index < limit; index++) {
		struct thread_block *block = client->has_account[index] ? NULL : board_block(host, index);
		const struct space *space =
			block ? follower_space_numbered(client->follower, block->space) : NULL;
		if (!space || space->memory < 0 || block->tid <= 0 ||
		    ((struct levels *)space->probing)->has_ended)
			continue;
		client->has_account[index] = true;
		accounts_add(&((struct levels *)space->probing)->accounts, block, index);
	}
}

static void space_started(void *context, struct space *space, const struct space *parent)
{
	struct client *client = context;
	struct levels *levels = space->probing = *vec_push(&client->spaces, ecalloc(1, sizeof(*levels)));
	levels_init(levels, space,
		    (struct windows){ client->follower, NULL, &client->costs, find_threads, client });
	levels->states.is_armed = space->started >= client->options->delay;
	if (parent && parent->probing)
		levels_inherit(levels, parent->probing);
	else if (parent)
		levels_start_over(levels);
	schedule_windows(client);
}

static void module_ready(void *context, struct space *space, struct placement *placement)
{
	struct states *states = &((struct levels *)space->probing)->states;
	if (states->is_armed)
		states_place(states, placement);
}

static void module_leaving(void *context, struct space *space, struct placement *placement)
{
	levels_unload(space->probing, placement);
}

static void withdraw(void *context, struct space *space, struct address_range range, const char *reason)
{
	levels_withdraw(space->probing, range, reason);
}

// A window sees for itself which of its probes went in.
static void patch_failed(void *context, struct space *space, struct placement *placement, uint32_t index,
			 const char *reason)
{
	struct client *client = context;
	struct states *states = &((struct levels *)space->probing)->states;
	const struct patch *patch = &placement->planned->plan.patches.items[index];
	struct probe_state *state = patch->probe == NO_INDEX
					    ? NULL
					    : states_at(states, placement->place.first_slot + patch->probe);
	if (!state || (state->in_cycle && !reason))
		return;
	if (patch->kind == PATCH_ENTRY) {
		state->is_partial = true;
		state->stopped = reason ? "its module could not be patched"
				 : ++state->failures == MOST_FAILURES
					 ? "it has no place where a probe can be put safely while it runs"
					 : NULL;
		if (reason)
			follower_notice(client->follower, "%s is not probed, or not all of it: %s",
					placement->planned->module->image->name, reason);
	} else {
		state->demand.can_time = false;
	}
	states_set(states, state, state->counts && !state->stopped);
}

static void want_return_point(void *context, struct space *space, uint64_t address, uint32_t slot)
{
	struct client *client = context;
	struct levels *levels = space->probing;
	struct probe_state *state = states_at(&levels->states, slot);
	bool is_added = state && states_add_return_point(&levels->states, state, address);
	if (is_added && space_has_changes(space))
		follower_commit(client->follower, space, NULL, NULL);
	states_confirm_return_point(&levels->states, state, slot, address, is_added);
}

// What can be learnt only while the process is there.
static void space_leaving(void *context, struct space *space)
{
	struct levels *levels = space->probing;
	find_threads(context);
	levels->cpu_s = proc_cpu_seconds(space->pid);
	for (size_t i = 0; i < levels->accounts.running.count && i < MOST_NAMED_THREADS; i++) {
		struct account *account = levels->accounts.running.items[i];
		scoped(mem) char *name = proc_read(account->tid, "comm", NULL);
		if (name)
			snprintf(account->name, sizeof(account->name), "%.*s", (int)strcspn(name, "\n"),
				 name);
	}
}

// Processes that run side by side lose their time side by side.
static double share_of_each(const struct client *client)
{
	int busy = 0;
	vec_each (levels, &client->spaces)
		busy += (*levels)->is_busy && !(*levels)->has_ended;
	return 1 / fmin(MAX(busy, 1), budget_balance(client->follower->budget).concurrency.busy);
}

static void space_ending(void *context, struct space *space, bool is_gone)
{
	struct client *client = context;
	const struct tick_clock *ticks = &client->follower->ticks;
	double since = space->leaving_at > 0 ? follower_time(client->follower) - space->leaving_at : 0;
	uint64_t end_ticks = ticks_now() - (uint64_t)(since / ticks->seconds_per_tick);
	find_threads(client);
	levels_read(space->probing, share_of_each(client));
	levels_end(space->probing, end_ticks, is_gone);
}

static void read_all(struct client *client)
{
	find_threads(client);
	double share = share_of_each(client);
	vec_each (levels, &client->spaces)
		if (!(*levels)->has_ended)
			levels_read(*levels, share);
}

static void arm(struct client *client, struct levels *levels)
{
	struct space *space = levels->states.space;
	levels->states.is_armed = true;
	vec_each (placement, &space->placements)
		if ((*placement)->is_from_start && !space->retired_for)
			states_place(&levels->states, *placement);
}

static void decide(struct client *client)
{
	double share = share_of_each(client), busy = 0;
	vec_each (levels, &client->spaces)
		busy += (*levels)->is_busy && !(*levels)->has_ended;
	struct allowance allowance = allowance_now(client, fmax(busy * share, 1));
	vec_each (levels, &client->spaces)
		if (!(*levels)->has_ended)
			levels_decide(*levels, allowance, client->is_sampled ? &client->heat : NULL,
				      &client->log);
	client->follower->host.board->initial_credit = levels_credit(&client->costs, allowance);
}

// With thousands of active functions, beats are left out: an alarm tells of one that turns hot.
static void beat(void *context, bool is_alarm)
{
	struct client *client = context;
	double now = follower_time(client->follower), began = clock_own_cpu();
	double rest = fmax(fmin(fmin(client->beat_cost / OWN_SHARE, LONGEST_REST_S), now / 4),
			   budget_rest_after(client->follower->budget, client->beat_cost, now));
	vec_each (levels, &client->spaces)
		is_alarm |= levels_has_unfollowed_forks(*levels);
	if (!is_alarm && now - client->beat_at < rest)
		return;
	client->beat_at = now;
	vec_each (levels, &client->spaces)
		if (!(*levels)->has_ended && !(*levels)->states.is_armed && now >= client->options->delay)
			arm(client, *levels);
	read_all(client);
	if (budget_is_limited(client->follower->budget))
		decide(client);
	else
		vec_each (levels, &client->spaces)
			if (space_has_changes((*levels)->states.space))
				follower_commit(client->follower, (*levels)->states.space, NULL, NULL);
	schedule_windows(client);
	client->beat_cost += (clock_own_cpu() - began - client->beat_cost) / 4;
}

struct follow_client client_for_follower(struct client *client)
{
	return (struct follow_client){ .context = client,
				       .times = !client->options->count_only,
				       .may_choose = may_choose,
				       .choose = choose,
				       .get_ready = get_ready,
				       .board_opened = board_opened,
				       .space_started = space_started,
				       .module_ready = module_ready,
				       .module_leaving = module_leaving,
				       .withdraw = withdraw,
				       .patch_failed = patch_failed,
				       .want_return_point = want_return_point,
				       .space_leaving = space_leaving,
				       .space_ending = space_ending,
				       .beat = beat };
}

void client_release_account(struct client *client, struct account *account)
{
	INVARIANT_LOCKED(&client->follower->lock);
	if (account->is_free && !account->block->shared)
		board_recycle_block(&client->follower->host, account->index);
	else
		account->block->space = 0; // so that it is not found again
	client->has_account[account->index] = false;
	account_free(account);
}

void client_release_space(struct client *client, size_t index)
{
	struct levels *levels = client->spaces.items[index];
	levels->states.space->probing = NULL;
	drop_levels(levels);
	free(levels);
	vec_swap_remove(&client->spaces, index);
}

void drop_client(struct client *client)
{
	while (client->spaces.count)
		client_release_space(client, 0);
	vec_free(&client->spaces);
	vec_free(&client->log.unwritten);
	drop_heat(&client->heat);
	drop_selection(&client->selection);
	free(client->program);
}
