#include "collect/probes/levels.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "follow/locate.h"
#include "follow/spaces.h"

#define RATE_MEMORY_S 0.15
#define COARSEST_TICK_S 0.004 // by which the CPU clock of a thread that runs may lag
#define HORIZON_S 0.06        // until the next beat
#define CALM_S 1.0            // since a child was not followed, before its parent gets probes again
#define WASTE_SHARE 0.05      // of the allowance
#define FEWEST_SAMPLES 10     // in tare's code, to say anything of its cost

static struct follower *follower_of(const struct levels *levels)
{
	return levels->windows.follower;
}

void levels_init(struct levels *levels, struct space *space, struct windows windows)
{
	*levels = (struct levels){ .states.space = space,
				   .windows = windows,
				   .read_at = space->started,
				   .running = 1,
				   .missed_fork_at = -INFINITY };
	levels->accounts.states = &levels->states;
	levels->windows.accounts = &levels->accounts;
	levels->windows.slowdown = slowdown_for(windows.costs->count);
	levels->windows.random = hash_number(ticks_now());
	levels->windows.schedule = (struct schedule){ 0, INFINITY };
	levels->windows.credit = windows.follower->host.board->initial_credit;
	levels->cpu_s = proc_cpu_seconds(space->pid);
	levels->missed_forks = follower_misses(windows.follower, space->id).forks;
}

void levels_inherit(struct levels *child, const struct levels *parent)
{
	states_inherit(&child->states, &parent->states);
	windows_inherit(&child->windows, &parent->windows);
	states_publish(&child->states);
}

void levels_start_over(struct levels *levels)
{
	struct space *space = levels->states.space;
	vec_each (placement, &space->placements) {
		space_want_only_hooks(space, *placement);
		(*placement)->is_from_start = false;
		(*placement)->planned->has_run_unprobed = true;
	}
}

// Samples that land in tare's code show the least that counting can have cost.
static void raise_floor(struct levels *levels)
{
	double seen = levels->sampled_s * (1 - 2 / sqrt(levels->samples));
	if (levels->samples >= FEWEST_SAMPLES && levels->used.counting > 0)
		levels->windows.slowdown.floor =
			(seen - levels->used.timing - 2 * levels->used.slow) / levels->used.counting;
}

// What is learnt of the slowdown corrects all that was booked before.
static void book(struct levels *levels)
{
	struct usage felt = levels->felt;
	// The agent does not see the misses on its way in and out.
	struct range timing = { felt.timing + felt.slow, felt.timing + felt.slow / 2,
				felt.timing + 2 * felt.slow };
	double most = levels->read_at - levels->states.space->started;
	struct range cost = range_sum(slowdown_cost(slowdown_factor(&levels->windows.slowdown), felt.counting,
						    most - timing.likely),
				      timing);
	cost = (struct range){ fmin(cost.likely, most), fmin(cost.low, most), fmin(cost.high, most) };
	budget_charge(follower_of(levels)->budget, COST_PROBES, range_difference(cost, levels->booked));
	levels->booked = cost;
}

// A rate rises at once and falls slowly.
static void update_rates(struct levels *levels, double span, double beat_s)
{
	double kept = exp(-span / RATE_MEMORY_S);
	levels->recent_cpu_s = kept * levels->recent_cpu_s + beat_s;
	vec_each (item, &levels->states.list) {
		struct probe_state *state = *item;
		double calls = (double)state->beat_calls,
		       felt = fmax((double)state->beat_peak, calls / levels->running);
		if (calls > 0)
			state->concentration = felt / calls;
		if (state->counts && !state->in_cycle) {
			double rate = felt / span, smoothed = rate + kept * (state->demand.rate - rate);
			state->demand.rate = fmax(rate, smoothed < 1 ? 0 : smoothed);
		}
		state->recent_calls = kept * state->recent_calls + calls;
		state->cpu_rate = fmax(state->recent_calls / fmax(levels->recent_cpu_s, COARSEST_TICK_S / 4),
				       calls / (beat_s + COARSEST_TICK_S));
		state->beat_calls = state->beat_peak = 0;
	}
}

void levels_read(struct levels *levels, double share)
{
	struct follower *follower = follower_of(levels);
	const struct space *space = levels->states.space;
	double now = space->leaving_at > 0 ? space->leaving_at : follower_time(follower);
	double span = fmax(now - levels->read_at, 1e-4);
	double cpu_s = space->leaving_at > 0 ? levels->cpu_s : proc_cpu_seconds(space->pid);
	// A process that has been killed is taken to have gone on as before.
	cpu_s = cpu_s > 0 ? cpu_s : levels->cpu_s + (levels->is_busy ? span * levels->running : 0);
	levels->is_busy = cpu_s > levels->cpu_s;
	// The clock of a thread that runs moves only at the kernel's tick.
	levels->running = fmin(fmax(round((cpu_s - levels->cpu_s) / span), 1),
			       fmax((double)levels->accounts.running.count, 1));
	double beat_s = cpu_s - levels->cpu_s;
	levels->cpu_s = cpu_s;
	levels->read_at = now;
	levels->accounts.has_missed_loads = follower_misses(follower, space->id).loads;
	struct usage all, most;
	accounts_read(&levels->accounts, levels->windows.costs, follower->ticks.seconds_per_tick, &all,
		      &most);
	usage_add(&levels->used, all, 1);
	bool is_even = (all.counting + all.timing) / levels->running > most.counting + most.timing;
	usage_add(&levels->felt, is_even ? all : most, is_even ? share / levels->running : share);
	levels->is_busy |= all.counting > 0;
	levels->waste_rate = all.wasted / levels->running / span;
	windows_watch_phases(&levels->windows, beat_s);
	update_rates(levels, span, beat_s);
	raise_floor(levels);
	book(levels);
}

static struct prices prices_for(const struct levels *levels)
{
	const struct probe_costs *costs = levels->windows.costs;
	const struct follower *follower = follower_of(levels);
	struct range factor = budget_price(follower->budget, slowdown_factor(&levels->windows.slowdown));
	enum { FIRST_CALLS = 1000 }; // whose page faults say nothing of later ones
	double slow = levels->used.slow / (levels->used.timed + FIRST_CALLS);
	return (struct prices){ range_times(factor, costs->count), factor.likely * costs->exit,
				costs->timing + slow + levels->states.space->observer_cost, follower->stop_s,
				follower->toggle_s };
}

static const char *level_name(const struct demand *demand)
{
	return demand->is_windowed                                     ? "windowed"
	       : !demand->can_time || demand->stride == STRIDE_COUNTED ? "counted"
	       : demand->stride                                        ? "thinned"
								       : "timed";
}

static void log_level(const struct levels *levels, struct probe_state *state, struct level_log *log)
{
	const char *level = state->counts || state->in_cycle ? level_name(&state->demand) : "removed";
	const char *before =
		state->logged_level ?: level_name(&(struct demand){ .can_time = state->demand.can_time });
	bool is_thinned = !strcmp(level, "thinned");
	if (!strcmp(level, before) && (!is_thinned || state->demand.stride == state->logged_stride))
		return;
	state->logged_level = level;
	state->logged_stride = state->demand.stride;
	if (++log->count <= MOST_LEVEL_CHANGES)
		vec_push(&log->unwritten, { levels->states.space->pid, state->placement->planned->module,
					    probe_of(state)->symbol, levels->read_at, level,
					    is_thinned ? 1 << state->demand.stride : 0 });
}

// Gives whether the probe is to go out now.
static bool apply(struct levels *levels, struct probe_state *state, const struct demand *decided)
{
	if (state->in_cycle) { // One that leaves the windows stays in when the next one closes.
		state->demand.is_windowed = decided->is_windowed;
		return false;
	}
	if (decided->is_windowed) {
		windows_admit(&levels->windows, state, state->cpu_rate);
		return true;
	}
	// A call that began before its exits went would be ended by a later call's.
	if (state->times || decided->stride == STRIDE_COUNTED ||
	    !accounts_is_active(&levels->accounts, state))
		state->demand.stride = decided->stride;
	states_set(&levels->states, state, true);
	return false;
}

static void publish(void *states)
{
	states_publish(states);
}

static void control(struct levels *levels, struct allowance allowance, const struct prices *prices,
		    struct level_log *log)
{
	scoped(vec) VEC(struct probe_state *) active = { 0 };
	scoped(vec) VEC(struct demand) demands = { 0 };
	vec_each (state, &levels->states.list)
		if ((*state)->in_cycle || ((*state)->counts && (*state)->demand.rate > 0)) {
			vec_push(&active, *state);
			vec_push(&demands, (*state)->demand);
		}
	levels->windows.schedule = control_decide(demands.items, demands.count, prices, allowance);
	LOG("probes",
	    "process %d: %zu active, allowance %.2f%%; a count %.2f ns, a timing %.0f ns; windows of %.1f in "
	    "%.0f ms",
	    levels->states.space->pid, active.count, 100 * allowance.rate, 1e9 * prices->count.likely,
	    1e9 * prices->timing, 1e3 * levels->windows.schedule.length,
	    1e3 * levels->windows.schedule.period);
	bool has_leavers = false;
	for (size_t i = 0; i < active.count; i++) {
		has_leavers |= apply(levels, active.items[i], &demands.items[i]);
		log_level(levels, active.items[i], log);
	}
	vec_each (member, &levels->windows.members) // A stop that failed has left it in.
		has_leavers |= !levels->windows.is_open && state_is_in(*member);
	if (has_leavers)
		windows_close(&levels->windows);
	else if (!space_has_changes(levels->states.space))
		states_publish(&levels->states);
	else if (!levels->windows.is_open && windows_due(&levels->windows) > levels->read_at + HORIZON_S / 2)
		follower_commit(follower_of(levels), levels->states.space, publish, &levels->states);
}

static uint32_t missed_forks(const struct levels *levels)
{
	return follower_misses(follower_of(levels), levels->states.space->id).forks;
}

bool levels_has_unfollowed_forks(const struct levels *levels)
{
	return !levels->has_ended && levels->read_at >= levels->missed_fork_at + CALM_S &&
	       missed_forks(levels) != levels->missed_forks;
}

// A child that tare does not follow would pay for its parent's probes unseen.
static void strip_if_forks_unfollowed(struct levels *levels, struct level_log *log)
{
	uint32_t forks = missed_forks(levels);
	if (forks == levels->missed_forks)
		return;
	bool is_stripped = levels->read_at < levels->missed_fork_at + CALM_S;
	levels->missed_forks = forks;
	levels->missed_fork_at = levels->read_at;
	if (is_stripped)
		return;
	levels_withdraw(levels, (struct address_range){ 0, UINT64_MAX }, NULL);
	vec_each (state, &levels->states.list) {
		(*state)->is_partial = true;
		log_level(levels, *state, log);
	}
	drop_admission(&levels->admission);
}

// A return point is also passed by other functions that are called there, and by jumps that lead there.
static void cut_waste(struct levels *levels, struct allowance allowance)
{
	struct code_place point = space_locate(levels->states.space, levels->accounts.idle_point);
	if (levels->waste_rate <= WASTE_SHARE * allowance.rate || point.kind != CODE_PROBE ||
	    map_find(&levels->states.refused_points, point.address))
		return;
	LOG("probes", "giving up the return point at %#lx", point.address);
	states_refuse_return_point(&levels->states, point.address);
}

struct credit levels_credit(const struct probe_costs *costs, struct allowance allowance)
{
	double seconds = allowance.rate * HORIZON_S + fmin(fmax(allowance.reserve, 0), BUDGET_GRACE_S) / 4;
	struct slowdown unmeasured = slowdown_for(costs->count);
	double count_s = costs->count * control_price(slowdown_factor(&unmeasured));
	return isfinite(seconds) ? (struct credit){ (uint64_t)(seconds / (2 * costs->timing)),
						    (uint64_t)(seconds / count_s) }
				 : (struct credit){ UINT64_MAX, UINT64_MAX };
}

void levels_decide(struct levels *levels, struct allowance allowance, const struct heat *heat,
		   struct level_log *log)
{
	struct space *space = levels->states.space;
	if (space->leaving_at > 0 || space->retired_for || space->is_closed)
		return;
	if (!follower_of(levels)->budget->follows_all)
		strip_if_forks_unfollowed(levels, log);
	if (levels->is_busy && levels->states.is_armed && levels->read_at > levels->missed_fork_at + CALM_S &&
	    !follower_of(levels)->budget->follows_all)
		admission_run(&levels->admission, &levels->windows, heat);
	cut_waste(levels, allowance);
	struct prices prices = prices_for(levels);
	control(levels,
		control_hedge(allowance, levels->booked, follower_of(levels)->budget, levels->read_at),
		&prices, log);
	struct probe_costs costs = *levels->windows.costs;
	costs.timing = prices.timing;
	levels->windows.credit = levels_credit(&costs, allowance);
	windows_grant_credit(&levels->windows);
}

static bool is_withdrawn(const struct probe_state *state, const void *range)
{
	const struct address_range *addresses = range;
	const struct symbol *symbol = probe_of(state)->symbol;
	uint64_t start = symbol->address + state->placement->place.bias;
	return start < addresses->end && start + symbol->size > addresses->start;
}

void levels_withdraw(struct levels *levels, struct address_range range, const char *reason)
{
	if (!levels->has_ended)
		windows_dismiss(&levels->windows, is_withdrawn, &range,
				proc_cpu_seconds(levels->states.space->pid));
	states_withdraw(&levels->states, range, reason);
}

static bool is_within(const struct probe_state *state, const void *placement)
{
	return state->placement == placement;
}

void levels_unload(struct levels *levels, const struct placement *placement)
{
	windows_dismiss(&levels->windows, is_within, placement, proc_cpu_seconds(levels->states.space->pid));
	states_unload(&levels->states, placement);
	admission_forget(&levels->admission, placement->planned->module);
}

void levels_end(struct levels *levels, uint64_t end_ticks, bool is_gone)
{
	windows_dismiss(&levels->windows, NULL, NULL, levels->cpu_s);
	levels->windows.is_open = false;
	accounts_end(&levels->accounts, end_ticks, levels->cpu_s, is_gone);
	levels->has_ended = true;
}

void drop_levels(struct levels *levels)
{
	vec_each (account, &levels->accounts.running)
		account_free(*account);
	vec_each (account, &levels->accounts.ended)
		account_free(*account);
	vec_free(&levels->accounts.running);
	vec_free(&levels->accounts.ended);
	drop_admission(&levels->admission);
	drop_windows(&levels->windows);
	drop_states(&levels->states);
}
