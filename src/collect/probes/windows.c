#include "collect/probes/windows.h"

#include <math.h>

#include "base/log.h"
#include "base/random.h"
#include "follow/spaces.h"

#define LEAST_CPU_S 0.0003 // a window or a gap with less says nothing
#define RETRY_S 0.002
#define LONGEST_RETRY_S 0.05
#define LONGEST_STRETCH 10   // of a window, for a process that mostly sleeps
#define REFERENCE_RATE 200.0 // calls a second, for a reference to be read within the stop
#define SHORTEST_TELLING_BEAT_S 0.02

enum { MOST_FAILURES = 16, RARE_CALLS = 8 };

static struct states *states_of(const struct windows *windows)
{
	return windows->accounts->states;
}

static double process_cpu(const struct windows *windows)
{
	return fmax(proc_cpu_seconds(states_of(windows)->space->pid), windows->edge_cpu_s);
}

void windows_admit(struct windows *windows, struct probe_state *state, double rate)
{
	if (!windows->members.count)
		windows->began_at = follower_time(windows->follower);
	state->demand.is_windowed = state->in_cycle = true;
	state->demand.stride = STRIDE_COUNTED;
	state->estimate.rate = rate;
	state->pilot_rate = 0;
	state->calls_at_edge = UINT64_MAX; // It has no part in a window that is open.
	vec_push(&windows->members, state);
	if (!state->is_estimated)
		vec_push(&states_of(windows)->estimated, state);
	state->is_estimated = true;
}

// One edge of a window.
struct edge {
	struct windows *windows;
	double cpu_s, span; // the second since the last edge
	uint64_t *calls;    // by member
};

static double take_rate(const struct edge *edge, struct probe_state *state)
{
	uint64_t before = state->calls_at_edge;
	state->calls_at_edge = accounts_calls(edge->windows->accounts, state);
	return fmax((double)state->calls_at_edge - (double)before, 0) / edge->span;
}

static bool is_reference(const struct probe_state *state)
{
	return state->counts && !state->in_cycle;
}

static void read_references(const struct edge *edge, bool hot_ones)
{
	vec_each (item, &states_of(edge->windows)->list) {
		struct probe_state *state = *item;
		if (!is_reference(state) || (state->demand.rate >= REFERENCE_RATE) != hot_ones)
			continue;
		double rate = take_rate(edge, state);
		*(edge->windows->is_open ? &state->reference.after : &state->reference.gap) = rate;
	}
}

void windows_watch_phases(struct windows *windows, double beat_s)
{
	scoped(vec) VEC(struct phase_sign *) signs = { 0 };
	if (!windows->members.count || beat_s < SHORTEST_TELLING_BEAT_S)
		return;
	vec_each (state, &states_of(windows)->list)
		if (is_reference(*state)) {
			(*state)->sign.now = (double)(*state)->beat_calls / beat_s;
			vec_push(&signs, &(*state)->sign);
		}
	phases_observe(&windows->phases, signs.items, signs.count, beat_s);
}

static void note_cpu(void *context)
{
	struct edge *edge = context;
	states_publish(states_of(edge->windows));
	edge->cpu_s = process_cpu(edge->windows);
	edge->span = fmax(edge->cpu_s - edge->windows->edge_cpu_s, 1e-9);
}

static void while_stopped(void *context)
{
	struct edge *edge = context;
	struct windows *windows = edge->windows;
	note_cpu(edge);
	windows->find_threads(windows->context);
	read_references(edge, true);
	for (size_t i = 0; i < windows->members.count; i++)
		edge->calls[i] = accounts_calls(windows->accounts, windows->members.items[i]);
}

static bool pass_edge(struct edge *edge)
{
	struct windows *windows = edge->windows;
	edge->calls = ecalloc(windows->members.count, sizeof(*edge->calls));
	if (!follower_commit(windows->follower, states_of(windows)->space, while_stopped, edge)) {
		windows->not_before = follower_time(windows->follower) + RETRY_S;
		return false;
	}
	read_references(edge, false);
	return true;
}

static void drop_edge(struct edge *edge)
{
	free(edge->calls);
}

void windows_grant_credit(struct windows *windows)
{
	struct credit credit = windows->credit;
	if (windows->is_open && credit.passed != UINT64_MAX)
		credit.passed += (uint64_t)(windows->schedule.length / windows->costs->count);
	accounts_grant(windows->accounts, credit);
}

static void note_edge(struct windows *windows, const struct edge *edge, bool is_open)
{
	windows->is_open = is_open;
	windows->edge_at = follower_time(windows->follower);
	windows->edge_cpu_s = edge->cpu_s;
	windows_grant_credit(windows);
}

static void set_members(struct windows *windows, bool are_in)
{
	vec_each (member, &windows->members)
		if (are_in || (*member)->demand.is_windowed || !state_is_in(*member))
			states_set(states_of(windows), *member, are_in);
}

static void open_window(struct windows *windows)
{
	double now = follower_time(windows->follower), idle_for = now - windows->edge_at;
	if (process_cpu(windows) - windows->edge_cpu_s < LEAST_CPU_S) {
		windows->not_before = now + fmin(idle_for, LONGEST_RETRY_S);
		return;
	}
	struct probe_state *pilot =
		pilot_choose(&windows->piloting, windows->members.items, windows->members.count,
			     (now - windows->began_at) / windows->schedule.period);
	windows->is_pilots = pilot;
	if (pilot)
		states_set(states_of(windows), pilot, true);
	else
		set_members(windows, true);
	scoped(edge) struct edge edge = { windows };
	if (!pass_edge(&edge)) {
		set_members(windows, false);
		return;
	}
	for (size_t i = 0; i < windows->members.count; i++) {
		struct probe_state *state = windows->members.items[i];
		state->calls_at_edge = state_is_in(state) ? edge.calls[i] : UINT64_MAX;
		state->failures = state_is_in(state) ? 0 : state->failures + !pilot;
		if (state->failures == MOST_FAILURES)
			state->stopped = "it was taken out to hold the budget, and has no place where it "
					 "could be put back safely";
		if (state_is_in(state))
			probed_heat_begin(&state->heat, now, edge.cpu_s);
	}
	windows->gap_cpu_s = edge.span;
	windows->busy_share = fmin(edge.span / idle_for, 1);
	note_edge(windows, &edge, true);
}

// How the gap before a window of `window_s` went. At the end of the process there is no such window.
static struct gap_end review_gap(struct windows *windows, double window_s, double load, bool has_changed)
{
	scoped(vec) VEC(struct reference) references = { 0 };
	bool has_before = windows->last_cpu_s > 0;
	vec_each (item, &states_of(windows)->list) {
		struct reference *reference = &(*item)->reference;
		if (!is_reference(*item))
			continue;
		if (reference->before + reference->gap + reference->after > 0 &&
		    windows->gap_cpu_s >= LEAST_CPU_S && windows->edge_at > 0)
			vec_push(&references, { has_before ? reference->before : reference->after,
						reference->gap, reference->after });
		*reference = (struct reference){ .before = reference->after };
	}
	struct progress progress =
		progress_compare(references.items, references.count, windows->last_cpu_s, window_s);
	double mixed =
		has_before ? windows->last_load + progress.later_share * (load - windows->last_load) : load;
	// Each window is compared with two gaps, so it counts half.
	if (!isnan(progress.speed) && window_s > 0)
		slowdown_observe(&windows->slowdown, mixed, progress.speed, progress.calls / 2,
				 windows->gap_cpu_s);
	pilot_note_window(&windows->piloting, progress.calls, has_changed);
	struct range usual = slowdown_speed(slowdown_factor(&windows->slowdown), mixed);
	LOG("probes",
	    "window of %.2f ms, %zu probes: load %.3f, speed %.3f by %.0f calls, usually %.3f; later share "
	    "%.2f",
	    1e3 * window_s, windows->members.count, mixed, progress.speed, progress.calls, usual.likely,
	    progress.later_share);
	if (!slowdown_can_explain(&windows->slowdown, mixed, progress.speed))
		progress.speed = NAN;
	return (struct gap_end){ .later_share = progress.later_share,
				 .speed = progress_speed(progress, usual),
				 .missed_s = phases_end_gap(&windows->phases, window_s > 0),
				 .top_rate = windows->top_rate };
}

static double calls_in_window(const struct edge *edge, size_t member)
{
	uint64_t before = edge->windows->members.items[member]->calls_at_edge;
	return before <= edge->calls[member] ? (double)(edge->calls[member] - before) : NAN;
}

static void note_pilot(struct windows *windows, const struct edge *edge)
{
	for (size_t i = 0; i < windows->members.count; i++)
		windows->members.items[i]->pilot_rate = fmax(calls_in_window(edge, i), 0) / edge->span;
}

static void compare_with_pilot(struct windows *windows, const struct edge *edge, double load,
			       bool has_changed)
{
	for (size_t i = 0; i < windows->members.count; i++) {
		struct probe_state *state = windows->members.items[i];
		double rate = calls_in_window(edge, i) / edge->span;
		if (state->pilot_rate > 0 && rate > 0 && !has_changed) {
			double speed = rate / state->pilot_rate;
			LOG("probes", "a pilot's speed is %.3f", speed);
			slowdown_observe_part(&windows->slowdown, load - rate * windows->costs->count, speed,
					      state->pilot_rate * edge->span, windows->gap_cpu_s);
		}
		state->pilot_rate = 0;
	}
}

static void review_window(struct windows *windows, const struct edge *edge, double length)
{
	double load = 0;
	bool has_changed = false;
	for (size_t i = 0; i < windows->members.count; i++) {
		double rate = fmax(calls_in_window(edge, i), 0) / edge->span;
		load += rate * windows->costs->count;
		windows->top_rate = fmax(windows->top_rate, rate);
		has_changed |= pilot_sees_change(windows->members.items[i]->estimate.rate, rate);
	}
	compare_with_pilot(windows, edge, load, has_changed);
	struct gap_end gap = review_gap(windows, edge->span, load, has_changed);
	gap.time = windows->edge_cpu_s;
	for (size_t i = 0; i < windows->members.count; i++) {
		struct probe_state *state = windows->members.items[i];
		double calls = calls_in_window(edge, i);
		if (isnan(calls))
			continue;
		gap.rate = calls / edge->span;
		estimate_end_gap(&state->estimate, gap);
		state->estimate.rate = gap.rate;
		double felt = calls * state->concentration / length;
		state->demand.rate = isnan(state->demand.rate) ? felt : (state->demand.rate + felt) / 2;
	}
	windows->last_cpu_s = edge->span;
	windows->last_load = load;
}

static struct range usual_speed(const struct windows *windows)
{
	return slowdown_speed(slowdown_factor(&windows->slowdown), windows->last_load);
}

// Those that have gone out begin a gap, and those that stay in leave the cycle.
static void part_members(struct windows *windows, const struct edge *edge, bool was_seen)
{
	struct gap_end blind = { edge->cpu_s, NAN, .speed = usual_speed(windows) };
	for (size_t i = windows->members.count; i--;) {
		struct probe_state *state = windows->members.items[i];
		bool took_part = windows->is_open && !isnan(calls_in_window(edge, i));
		if (took_part && !was_seen)
			state->estimate.gap_start += edge->span;
		if (state->counts) // It stays in, though the window was too short to say much.
			estimate_end_gap(&state->estimate, blind);
		if (!state->estimate.in_gap && !state->counts && !isnan(state->estimate.rate))
			estimate_begin_gap(&state->estimate, edge->cpu_s, state->estimate.rate,
					   took_part ? edge->span : 0);
		if (state->counts) {
			state->in_cycle = false;
			state->calls_at_edge = accounts_calls(windows->accounts, state);
			state->demand.rate = fmax(state->demand.rate, 0);
			state->reference = (struct reference){ .before = fmax(state->estimate.rate, 0) };
			vec_swap_remove(&windows->members, i);
		}
	}
}

static bool is_stopped(const struct probe_state *state, const void *context)
{
	return state->stopped;
}

// Taking out a newcomer that has proved rare, and putting it back, would cost more than its calls.
static void keep_rare_newcomers(struct windows *windows)
{
	vec_each (item, &windows->members) {
		struct probe_state *state = *item;
		if (windows->is_open && isnan(state->demand.rate) && state->calls_at_edge != UINT64_MAX)
			state->demand.is_windowed =
				accounts_calls(windows->accounts, state) - state->calls_at_edge > RARE_CALLS;
	}
}

void windows_close(struct windows *windows)
{
	keep_rare_newcomers(windows);
	double length = fmax(follower_time(windows->follower) - windows->edge_at, 1e-6);
	set_members(windows, false);
	scoped(edge) struct edge edge = { windows };
	if (!windows->is_open && windows->edge_at > 0) { // The gap goes on, and the references with it.
		edge.calls = ecalloc(windows->members.count, sizeof(*edge.calls));
		if (follower_commit(windows->follower, states_of(windows)->space, note_cpu, &edge))
			part_members(windows, &edge, false);
		return;
	}
	if (!pass_edge(&edge))
		return;
	bool was_seen = windows->is_open && edge.span >= LEAST_CPU_S;
	if (was_seen && windows->is_pilots)
		note_pilot(windows, &edge);
	else if (was_seen)
		review_window(windows, &edge, length);
	part_members(windows, &edge, was_seen && !windows->is_pilots);
	note_edge(windows, &edge, false);
	windows->jitter = random_unit(&windows->random) - 0.5;
	windows_dismiss(windows, is_stopped, NULL, edge.cpu_s);
}

void windows_dismiss(struct windows *windows,
		     bool (*leaves)(const struct probe_state *state, const void *context),
		     const void *context, double cpu_s)
{
	struct gap_end gap = { .speed = usual_speed(windows) };
	if (!leaves && !windows->is_open && windows->last_cpu_s > 0) {
		struct edge edge = { windows, cpu_s, fmax(cpu_s - windows->edge_cpu_s, 1e-9) };
		read_references(&edge, true);
		read_references(&edge, false);
		windows->gap_cpu_s = edge.span;
		gap = review_gap(windows, 0, 0, false);
	}
	gap.rate = NAN;
	for (size_t i = windows->members.count; i--;) {
		struct probe_state *state = windows->members.items[i];
		if (leaves && !leaves(state, context))
			continue;
		gap.time = windows->is_open && state_is_in(state) ? windows->edge_cpu_s : cpu_s;
		estimate_end_gap(&state->estimate, gap);
		state->in_cycle = state->demand.is_windowed = false;
		vec_swap_remove(&windows->members, i);
	}
}

static double gap_length(const struct windows *windows)
{
	struct gap_inputs inputs = { windows->edge_at - windows->began_at, false, windows->phases.novel_s > 0,
				     windows->jitter,
				     windows->edge_at == 0 && isinf(windows->follower->budget->cap) };
	vec_each (member, &windows->members)
		inputs.has_returners |= !(*member)->demand.is_windowed;
	return control_gap(windows->schedule, inputs, windows->follower->budget,
			   follower_time(windows->follower));
}

double windows_due(const struct windows *windows)
{
	if (!windows->members.count && !windows->is_open)
		return INFINITY;
	double length = windows->is_open
				? windows->schedule.length / fmax(windows->busy_share, 1.0 / LONGEST_STRETCH)
				: gap_length(windows);
	return fmax(fmax(windows->edge_at, windows->began_at) + length, windows->not_before);
}

void windows_toggle(struct windows *windows)
{
	(windows->is_open ? windows_close : open_window)(windows);
}

void windows_inherit(struct windows *child, const struct windows *parent)
{
	child->schedule = parent->schedule;
	child->slowdown = parent->slowdown;
	child->last_load = parent->last_load;
	child->edge_at = follower_time(child->follower);
	vec_each (item, &states_of(child)->list) {
		struct probe_state *state = *item;
		if (!state->demand.is_windowed)
			continue;
		windows_admit(child, state, state->estimate.rate);
		states_set(states_of(child), state, false);
		bool is_untried = isnan(state->estimate.rate);
		state->is_partial |= is_untried;
		state->heat = is_untried ? NOT_YET_PROBED : (struct probed_heat){ 0 };
		if (!is_untried)
			estimate_begin_gap(&state->estimate, 0, state->estimate.rate, 0);
	}
}

void drop_windows(struct windows *windows)
{
	vec_free(&windows->members);
}
