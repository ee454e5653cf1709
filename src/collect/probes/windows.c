// Switches a process's hottest probes in for a moment and out again, all together, and estimates what they
// miss.
#include <math.h>

#include "base/random.h"
#include "collect/probes/prober.h"

#define SHORTEST_WINDOW_S 0.001
#define SHORTEST_PERIOD_S 0.012
#define LONGEST_PERIOD_S 0.1 // unless one of the other limits asks for more
#define PERIODS_A_RUN                                                                                        \
	300 // the period grows with the run, which needs fewer windows a second the longer it is
#define SWITCHING_SHARE 0.007 // of a core, for tare to write code with

// A program runs faster while its hot probes are out. Gives by how much.
static double speed_up(const struct space *space)
{
	double share = 0;
	vec_each (member, &space->cycle.members)
		share += (*member)->demand.rate * (*member)->demand.count_cost;
	return 1 / (1 - fmin(share, 0.6));
}

static bool prepare_toggle(struct space *space, struct probe_state *state)
{
	struct placement *placement = placement_of(space, state);
	struct area *area = &placement->shared->area;
	const struct site *entry = &probe_of(space, state)->entry,
			  *site = plan_window_site(area->plan, state->probe);
	if (!site || (site != entry && !place_windows(space->memory, area, &placement->windows_written)))
		return false;
	state->toggle = area_toggle(area, state->probe, site);
	if (site == entry || state->entry_gone)
		return true;
	struct toggle entry_jump = area_toggle(area, state->probe, entry);
	if (!toggle_set(space->memory, &entry_jump, false))
		return false;
	state->entry_gone = true;
	state->demand.can_time = false;
	vec_push(&space->sites, state);
	return true;
}

bool window_admit(struct prober *prober, struct space *space, struct probe_state *state, double seen_for)
{
	if (!state->in_cycle) {
		if (!prepare_toggle(space, state) || !toggle_set(space->memory, &state->toggle, false))
			return false;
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
	estimate_end_gap(&state->estimate, state->switched_in > 0 ? state->switched_in : end, NAN);
	leave_cycle(space, state);
}

static double period_of(const struct prober *prober, const struct window_cycle *cycle)
{
	double by_age = fmin(fmax(program_time(prober) / PERIODS_A_RUN, SHORTEST_PERIOD_S), LONGEST_PERIOD_S);
	double by_switching = 2 * (double)cycle->members.count * prober->write_cost / SWITCHING_SHARE;
	return fmax(fmax(by_age, by_switching), SHORTEST_WINDOW_S / cycle->duty);
}

// Rates are measured while tare sleeps, in case the program shares its core.
static void open_window(struct prober *prober, struct space *space)
{
	struct window_cycle *cycle = &space->cycle;
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	vec_each (member, &cycle->members)
		if (toggle_set(space->memory, &(*member)->toggle, true))
			(*member)->switched_in = program_time(prober);
	double each = (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began) / (double)cycle->members.count;
	prober->write_cost += (each - prober->write_cost) / 8;
	accounts_discover(prober);
	vec_each (member, &cycle->members)
		(*member)->calls_at_open = calls_counted(space, *member);
	cycle->open = true;
	cycle->changed = program_time(prober);
	space->cost += 2 * (double)cycle->members.count * prober->costs.toggle;
}

static void close_window(struct prober *prober, struct space *space)
{
	struct window_cycle *cycle = &space->cycle;
	accounts_discover(prober);
	double length = fmax(program_time(prober) - cycle->changed, 1e-5);
	vec_each (member, &cycle->members) {
		struct probe_state *state = *member;
		if (state->switched_in <= 0)
			continue;
		state->last_rate =
			fmax((double)calls_counted(space, state) - (double)state->calls_at_open, 0) / length;
		state->demand.rate += (state->last_rate * state->concentration - state->demand.rate) / 3;
	}
	double faster = speed_up(space);
	for (size_t i = cycle->members.count; i--;) {
		struct probe_state *state = cycle->members.items[i];
		if (state->switched_in <= 0)
			continue;
		estimate_end_gap(&state->estimate, state->switched_in, state->last_rate * faster);
		state->switched_in = 0;
		if (state->demand.presence == WINDOWED && toggle_set(space->memory, &state->toggle, false))
			estimate_begin_gap(&state->estimate, program_time(prober), state->last_rate * faster,
					   length);
		else
			leave_cycle(space, state);
	}
	cycle->open = false;
	cycle->changed = program_time(prober);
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
	}
	windows_schedule(prober);
}
