// The heartbeat: books what the probes have cost, asks the controller what they may do next, and sees to it.
#include <math.h>

#include "collect/probes/prober.h"

#define RATE_MEMORY_S 0.15
#define CREDIT_HORIZON_S 0.05
#define DECIDE_EVERY_S 0.18
#define USUAL_PERIOD_S 0.1
#define OWN_SHARE 0.004 // of a core, for these beats
#define LONGEST_REST_S 0.25

// Gives what the probes cost the thread that they cost most; with more threads than cores, each pays for
// others too.
static double read_all_accounts(struct prober *prober, double *youngest_age)
{
	double peak = 0, total = 0, now = session_time(prober->session);
	vec_each (item, &prober->spaces) {
		struct space *space = *item;
		for (size_t i = space->accounts.count; i--;) {
			struct account *account = space->accounts.items[i];
			if (account->block->status == BLOCK_ENDED && i > 0) {
				account_end(prober, account, true);
				continue;
			}
			account_read(prober, account);
			peak = fmax(peak, account->cost + space->cost);
			total += account->cost;
			if (account->cost > 0)
				*youngest_age = fmin(*youngest_age, now - account->started);
			account->cost = 0;
		}
		space->cost = 0;
	}
	double cost = fmax(fmax(peak, prober->ended_peak_cost),
			   (total + prober->ended_cost) / prober->session->cores);
	prober->ended_peak_cost = prober->ended_cost = 0;
	return cost;
}

// A rate rises at once and falls slowly. Gives whether any function was called.
static bool update_rates(struct space *space, double now, double span, int cores)
{
	double kept = exp(-span / RATE_MEMORY_S);
	bool busy = false;
	vec_each (item, &space->states) {
		struct probe_state *state = *item;

		double calls = (double)state->beat_calls,
		       felt = fmax((double)state->beat_peak, calls / cores);
		if (calls > 0)
			state->concentration = felt / calls;
		if (state->demand.presence == PRESENT && !state->estimate.in_gap) {
			double rate = felt / span, smoothed = rate + kept * (state->demand.rate - rate);
			state->demand.rate = fmax(rate, smoothed < 1 ? 0 : smoothed);
			phases_compare(&space->phases, state->last_rate, calls / span, span);
			state->last_rate = calls / span;
		}
		busy |= calls > 0 || state->demand.presence == WINDOWED;
		state->beat_calls = state->beat_peak = 0;
	}
	phases_end_beat(&space->phases, now, span);
	return busy;
}

static void remove_probe(struct prober *prober, struct space *space, struct probe_state *state)
{
	const struct placement *placement = placement_of(space, state);
	const struct probe *probe = probe_of(space, state);
	struct toggle entry = area_toggle(&placement->shared->area, state->probe, &probe->entry);
	if (!toggle_set(space_held(space), &entry, false)) {
		state->demand.can_remove = false;
		return;
	}
	state->demand.presence = REMOVED;
	state->altered = true;
	state->stopped = "removed to hold the budget; it has no place where it could be put back safely";
	rows_write_refusal(prober, placement->planned, probe->symbol, state->stopped);
}

// False if a probe turned out not to be able to do what was decided.
static bool apply(struct prober *prober, struct space *space, struct probe_state *state,
		  const struct demand *decided, double span)
{
	struct demand *demand = &state->demand;
	demand->stride = decided->stride;
	demand->guides = decided->guides;
	if (decided->presence == REMOVED && demand->presence != REMOVED)
		remove_probe(prober, space, state);
	else if (decided->presence == WINDOWED && demand->presence == PRESENT &&
		 !window_admit(prober, space, state, span))
		return demand->can_window = false;
	else
		demand->presence =
			decided->presence; // One that leaves the windows stays in when the next one closes.
	return true;
}

static void write_strides(struct space *space)
{
	size_t low = SIZE_MAX, high = 0;
	vec_each (item, &space->states) {
		const struct probe_state *state = *item;
		while (state->demand.stride && space->strides.count <= state->slot)
			vec_push(&space->strides, 0);
		if (state->slot >= space->strides.count ||
		    space->strides.items[state->slot] == state->demand.stride)
			continue;
		space->strides.items[state->slot] = state->demand.stride;
		low = state->slot < low ? state->slot : low;
		high = state->slot > high ? state->slot : high;
	}
	if (low <= high)
		remote_write(space->memory, STATE_ADDRESS(space, strides) + low, space->strides.items + low,
			     high + 1 - low);
}

static void control_space(struct prober *prober, struct space *space, struct allowance allowance, double span)
{
	scoped(vec) VEC(struct probe_state *) states = { 0 };
	vec_each (state, &space->states)
		if (((*state)->demand.rate > 0 || (*state)->demand.presence == WINDOWED) &&
		    (*state)->demand.presence != REMOVED && placement_of(space, *state)->loaded)
			vec_push(&states, *state);
	scoped(mem) struct demand *demands = ecalloc(states.count, sizeof(*demands));
	allowance.observer_cost = space->observer_cost;
	space->cycle.allowance = allowance.rate;
	allowance.switching = windows_switching_load(prober, &space->cycle);
	double correction = pace_cost_correction(&space->pace);
	for (bool settled = false; !settled;) {
		for (size_t i = 0; i < states.count; i++) {
			const struct probe_state *state = states.items[i];
			demands[i] = state->demand;
			demands[i].count_cost =
				state->count_cost * count_cost_factor(state->demand.rate) * correction;
		}
		space->cycle.duty = control_decide(demands, states.count, &allowance);
		settled = true;
		for (size_t i = 0; i < states.count; i++)
			settled &= apply(prober, space, states.items[i], &demands[i], span);
	}
	drop_frozen(&space->frozen);
	write_strides(space);
	vec_each (state, &states)
		rows_log_level(prober, space, *state);
}

static double rest_of(const struct prober *prober)
{
	return fmin(prober->beat_cost / OWN_SHARE, LONGEST_REST_S);
}

// How many calls a thread may time before it backs off by itself. That bounds what a sudden hot function can
// cost before the next beat hears of it.
static void grant_credit(struct prober *prober, const struct allowance *allowance)
{
	double seconds = allowance->rate * fmax(CREDIT_HORIZON_S, rest_of(prober)) +
			 fmin(fmax(allowance->reserve, 0), BUDGET_GRACE_S) / 2;
	double each = 2 * prober->costs.timing;
	prober->host.board->initial_credit = (uint64_t)(seconds / each / 2);
	vec_each (space, &prober->spaces) {
		uint64_t calls = (uint64_t)(seconds / (each + (*space)->observer_cost));
		vec_each (account, &(*space)->accounts)
			(*account)->block->credit = (*account)->timed + calls;
	}
}

static struct allowance current_allowance(const struct prober *prober, double youngest_age, double unbooked)
{
	const struct budget *budget = &prober->session->budget;
	// A thread that has just started has no savings of its own to draw on.
	double savings =
		BUDGET_GRACE_S / 2 + (isfinite(budget->share) ? budget->share * youngest_age / 2 : 0);
	return (struct allowance){
		// Costs that no level can lower must not starve the cheapest counts.
		.rate = fmax(budget_allowance_for(budget, COST_PROBES), budget_allowance(budget) / 10),
		.reserve = fmin(budget_reserve(budget) - unbooked,
				isfinite(budget->share) ? savings : budget_reserve(budget) / 16),
		.timing_cost = prober->costs.timing,
		.least_windowed_load = 2 * toggle_cost_at(&prober->costs, 0) / USUAL_PERIOD_S,

	};
}

void levels_start(struct prober *prober)
{
	struct allowance allowance = current_allowance(prober, 0, 0);
	prober->host.board->initial_credit = UINT64_MAX;
	if (budget_is_limited(&prober->session->budget))
		grant_credit(prober, &allowance);
}

static void account_and_decide(struct prober *prober)
{
	struct session *session = prober->session;
	double now = program_time(prober), span = fmax(now - prober->last_beat, 1e-3), youngest_age = now;
	prober->last_beat = now;
	double cost = read_all_accounts(prober, &youngest_age);
	budget_charge(&session->budget, COST_PROBES, cost);
	if (!budget_is_limited(&session->budget) || session->ended_at > 0)
		return;
	struct allowance allowance = current_allowance(prober, youngest_age, cost);
	int busy = 0;
	vec_each (space, &prober->spaces)
		busy += update_rates(*space, now, span, session->cores);
	if (busy > session->cores) {
		allowance.rate *= (double)session->cores / busy;
		allowance.reserve *= (double)session->cores / busy;
	}
	// Deciding is most of tare's own work, and can wait a little while the cost is about what was
	// planned.
	if (span < CREDIT_HORIZON_S * 0.8 || cost > 1.3 * allowance.rate * span ||
	    now - prober->last_decision > DECIDE_EVERY_S) {
		vec_each (space, &prober->spaces)
			control_space(prober, *space, allowance, span);
		prober->last_decision = now;
	}
	grant_credit(prober, &allowance);
	windows_schedule(prober);
}

// With thousands of active functions, beats are left out. Not the fast ones at the start, when costs are
// furthest from what they should be.
void levels_beat(struct prober *prober)
{
	const struct session *session = prober->session;
	double now = program_time(prober), began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	if (session->ended_at == 0 &&
	    now - prober->last_beat < fmin(rest_of(prober), (now - session->hastened) / 6))
		return;
	account_and_decide(prober);
	prober->beat_cost += (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began - prober->beat_cost) / 4;
}
