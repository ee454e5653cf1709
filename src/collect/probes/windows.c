// Switches a process's hottest probes in for a moment and out again, all together, and estimates what they
// miss.
#include <math.h>

#include "base/random.h"
#include "collect/probes/prober.h"

#define SHORTEST_WINDOW_S 0.0025
#define SHORTEST_PERIOD_S 0.05
#define LONGEST_PERIOD_S 0.1 // unless one of the other limits asks for more
#define PERIODS_A_RUN 300    // a longer run needs fewer windows a second
#define SPARSE_PERIOD_S 0.3  // rather than go beyond this, windows take up to twice their shares
#define OWN_SHARE 0.004      // of a core, for tare to write code with
#define SWITCHING_SHARE 0.33 // of the allowance, for what that costs the program

enum { MOST_BYSTANDER_READS = 2048 }; // functions times threads

// Of switching all its probes, one way.
static double switching_cost(const struct prober *prober, const struct window_cycle *cycle)
{
	double cost = 0;
	vec_each (member, &cycle->members)
		cost += toggle_cost_at(&prober->costs, (*member)->demand.rate);
	return cost;
}

static struct window_load load_of(const struct prober *prober, const struct window_cycle *cycle)
{
	// Half of the unsettling falls after the window has closed.
	double settling = switching_cost(prober, cycle) / 2 / fmax(cycle->length, SHORTEST_WINDOW_S);
	struct window_load load = { .settling = fmin(settling, 0.05) };
	vec_each (member, &cycle->members)
		load.counting += (*member)->last_rate * (*member)->concentration * (*member)->count_cost *
				 count_cost_factor((*member)->demand.rate);
	return load;
}

// Calls a second since the window last changed.
static double take_rate(const struct space *space, struct probe_state *state, double span)
{
	uint64_t before = state->calls_at_change;
	state->calls_at_change = calls_counted(space, state);
	return fmax((double)state->calls_at_change - (double)before, 0) / span;
}

typedef VEC(struct bystander) bystanders_t;

// Reads the probes that stay in, as a window opens or closes after `span`.
static bystanders_t hear_bystanders(struct space *space, double span)
{
	struct window_cycle *cycle = &space->cycle;
	bystanders_t bystanders = { 0 };
	cycle->changes++;
	size_t reads = 0;
	vec_each (item, &space->states) {
		struct probe_state *state = *item;
		struct bystander *bystander = &state->bystander;
		if (state->in_cycle || fmax(state->demand.rate, bystander->gap) * SHORTEST_WINDOW_S < 1)
			continue;
		if ((reads += space->accounts.count) > MOST_BYSTANDER_READS)
			break;
		double rate = take_rate(space, state, span);
		if (state->watched_until + 1 != cycle->changes)
			*bystander = (struct bystander){ NAN, cycle->open ? NAN : state->last_rate, NAN };
		else if (cycle->open)
			bystander->after = rate;
		else
			*bystander = (struct bystander){ bystander->after, rate, NAN };
		state->watched_until = cycle->changes;
		if (!isnan(bystander->after))
			vec_push(&bystanders, *bystander);
	}
	return bystanders;
}

static bool prepare_toggle(struct space *space, struct probe_state *state)
{
	struct placement *placement = placement_of(space, state);
	struct area *area = &placement->shared->area;
	const struct site *entry = &probe_of(space, state)->entry,
			  *site = plan_window_site(area->plan, state->probe);
	if (!site ||
	    (site != entry && !place_windows(space_held(space)->memory, area, &placement->windows_written)))
		return false;
	state->toggle = area_toggle(area, state->probe, site);
	if (site == entry || state->entry_gone)
		return true;
	struct toggle entry_jump = area_toggle(area, state->probe, entry);
	if (!toggle_set(space_held(space), &entry_jump, false))
		return false;
	state->entry_gone = true;
	state->demand.can_time = false;
	return true;
}

bool window_admit(struct prober *prober, struct space *space, struct probe_state *state, double seen_for)
{
	if (!state->in_cycle) {
		if (!prepare_toggle(space, state) || !toggle_set(space_held(space), &state->toggle, false))
			return false;
		if (!state->inexact)
			vec_push(&space->estimated, state);
		state->in_cycle = state->altered = state->inexact = true;
		vec_push(&space->cycle.members, state);
		estimate_begin_gap(&state->estimate, program_time(prober), state->last_rate, seen_for);
	}
	state->demand.presence = WINDOWED;
	return true;
}

static void leave_cycle(struct space *space, struct probe_state *state)
{
	for (size_t i = 0; i < space->cycle.members.count; i++)
		if (space->cycle.members.items[i] == state)
			vec_swap_remove(&space->cycle.members, i);
	state->in_cycle = false;
	state->switched_in = 0;
}

void window_dismiss(struct prober *prober, struct space *space, struct probe_state *state)
{
	if (!state->in_cycle)
		return;
	double end = program_time(prober);
	if (space->leaving_ticks) // Tearing a large process down takes a while, in which it calls nothing.
		end -= session_time(prober->session) + prober->session->origin -
		       tick_clock_time(&prober->ticks, space->leaving_ticks);
	struct gap_end gap = { .time = state->switched_in > 0 ? state->switched_in : end,
			       .rate = NAN,
			       .pace = pace_of(&space->pace, load_of(prober, &space->cycle)),
			       .phase_change = NAN };
	estimate_end_gap(&state->estimate, gap);
	leave_cycle(space, state);
}

static double period_of(const struct prober *prober, const struct window_cycle *cycle)
{
	double by_age = fmin(fmax(program_time(prober) / PERIODS_A_RUN, SHORTEST_PERIOD_S), LONGEST_PERIOD_S);
	double by_own_cost = 2 * (double)cycle->members.count * prober->write_cost / OWN_SHARE;
	double by_allowance = 2 * switching_cost(prober, cycle) / (SWITCHING_SHARE * cycle->allowance);
	double wanted = fmax(fmax(fmax(by_age, by_own_cost), by_allowance), SHORTEST_WINDOW_S / cycle->duty);
	return fmax(fmin(wanted, SPARSE_PERIOD_S), wanted / 2);
}

double windows_switching_load(const struct prober *prober, const struct window_cycle *cycle)
{
	return cycle->members.count ? 2 * switching_cost(prober, cycle) / period_of(prober, cycle) : 0;
}

// Rates are measured while tare sleeps, in case the program shares its core.
static void open_window(struct prober *prober, struct space *space)
{
	struct window_cycle *cycle = &space->cycle;
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	vec_each (member, &cycle->members)
		if (toggle_set(space_held(space), &(*member)->toggle, true))
			(*member)->switched_in = program_time(prober);
	double each = (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began) / (double)cycle->members.count;
	prober->write_cost += (each - prober->write_cost) / 8;
	accounts_discover(prober);
	double now = program_time(prober);
	vec_each (member, &cycle->members)
		(*member)->calls_at_change = calls_counted(space, *member);
	free(hear_bystanders(space, fmax(now - cycle->changed, 1e-5)).items);
	cycle->open = true;
	cycle->changed = now;
	space->cost += 2 * switching_cost(prober, cycle);
}

// The share of the time since the last window in which the process waited for a core.
static double take_contention(struct space *space, double span)
{
	scoped(mem) char *times = proc_read(space->process->pid, "schedstat", NULL);
	double before = space->cycle.waited;
	space->cycle.waited = times ? 1e-9 * strtod(strchrnul(times, ' '), NULL) : before;
	return fmin((space->cycle.waited - before) / span, 0.9);
}

// What holds for all members of the gap before the window that closes `now`.
static struct gap_end review_gap(const struct prober *prober, struct space *space, double now)
{
	struct window_cycle *cycle = &space->cycle;
	scoped(vec) bystanders_t bystanders = hear_bystanders(space, cycle->length);
	double change = phases_take_change(&space->phases);
	double speed = isnan(change) ? window_speed(bystanders.items, bystanders.count, cycle->length) : NAN;
	struct window_load load = load_of(prober, cycle);
	if (!isnan(speed))
		pace_observe(&space->pace, load, speed);
	double guided = pace_by_guide(&space->pace, load, bystanders.items, bystanders.count, cycle->length);
	// tare opens windows when it gets a core, which on a crowded machine is when the program does too.
	double contention = take_contention(space, now - cycle->closed);
	double pace = isnan(guided) || !isnan(change) ? pace_of(&space->pace, load) : guided;
	return (struct gap_end){ .pace = pace,
				 .phase_change = change,
				 .doubt = isnan(speed) ? contention : 0 };
}

static void close_window(struct prober *prober, struct space *space)
{
	struct window_cycle *cycle = &space->cycle;
	accounts_discover(prober);
	double now = program_time(prober), length = cycle->length = fmax(now - cycle->changed, 1e-5);
	vec_each (member, &cycle->members) {
		struct probe_state *state = *member;
		if (state->switched_in <= 0)
			continue;
		state->last_rate = take_rate(space, state, length);
		double trust = space->phases.changes == 1 ? 1 : state->last_rate > 0 ? 0.5 : 0.9;
		state->demand.rate += trust * (state->last_rate * state->concentration - state->demand.rate);
	}
	struct gap_end gap = review_gap(prober, space, now);
	for (size_t i = cycle->members.count; i--;) {
		struct probe_state *state = cycle->members.items[i];
		if (state->switched_in <= 0)
			continue;
		gap.time = state->switched_in;
		gap.rate = state->last_rate;
		estimate_end_gap(&state->estimate, gap);
		state->switched_in = 0;
		if (state->demand.presence == WINDOWED &&
		    toggle_set(space_held(space), &state->toggle, false))
			estimate_begin_gap(&state->estimate, program_time(prober), state->last_rate, length);
		else
			leave_cycle(space, state);
	}
	cycle->open = false;
	cycle->changed = cycle->closed = now;
	// Gaps are of random length, or they could fall in step with a rhythm of the program's.
	cycle->jitter = 0.5 + random_unit(&prober->random);
}

// On the program's clock; INFINITY if there is nothing to do. It follows the duty, which every beat may
// change.
static double next_change(const struct prober *prober, const struct window_cycle *cycle)
{
	if (!cycle->members.count)
		return INFINITY;
	double period = period_of(prober, cycle);
	if (cycle->open)
		return cycle->changed + fmax(cycle->duty > 0 ? cycle->duty * period : 0, SHORTEST_WINDOW_S);
	return cycle->changed + (1 - cycle->duty) * period * (cycle->jitter > 0 ? cycle->jitter : 1);
}

void windows_schedule(struct prober *prober)
{
	double first = INFINITY;
	vec_each (space, &prober->spaces)
		first = fmin(first, next_change(prober, &(*space)->cycle));
	prober->window_timer.due = isfinite(first) ? clock_now() + fmax(first - program_time(prober), 0) : 0;
}

void windows_turn(void *context)
{
	struct prober *prober = context;
	vec_each (item, &prober->spaces) {
		struct space *space = *item;
		if (space->leaving_ticks || next_change(prober, &space->cycle) > program_time(prober))
			continue;
		if (space->cycle.open)
			close_window(prober, space);
		else
			open_window(prober, space);
		drop_frozen(&space->frozen);
	}
	windows_schedule(prober);
}
