#include "collect/samples/governor.h"

#include <math.h>
#include <sys/param.h>

#include "base/random.h"

// Shares of the budget.
#define CLOCK_SHARE 0.5
#define COUNTER_SHARE 0.2
#define LEAST_BESIDE_DEVICES 0.3

#define MEMORY_S 0.1
#define OWN_MEMORY_S 1.0
#define TURNS_WORTH_MEASURING_HZ 200
#define FEWEST_TURNS 10

// In seconds a second. It is the same whatever the probes have spent: they make room, and the rate stays
// steady. Device records cannot make room.
static double allowance(const struct governor *governor, double share)
{
	const struct budget *budget = &governor->tracker->session->budget;
	if (governor->is_free)
		return INFINITY;
	double whole = isfinite(budget->cap) ? fmin(budget->share, budget_allowance(budget)) : budget->share;
	return share * fmax(whole - budget->rates[COST_DEVICES], LEAST_BESIDE_DEVICES * whole);
}

static bool needs_hardware(const struct channel *channel)
{
	return channel->counter && channel->counter->event.attr.type != PERF_TYPE_SOFTWARE;
}

static void add_channels(struct governor *governor, bool from_exec)
{
	for (size_t rung = 0; rung < governor->ladder.rungs; rung++)
		vec_push(&governor->channels,
			 { .period_s = governor->ladder.period_s[rung], .scale = from_exec && !rung });
	if (!governor->abilities.samples_counters)
		return;
	vec_each (counter, &governor->tracker->session->counters)
		if (!event_is_clock(&(*counter)->event)) {
			struct channel *channel = vec_push(&governor->channels, { .counter = *counter });
			channel->scale = from_exec && !needs_hardware(channel);
		}
}

struct error *governor_attach(struct governor *governor, bool is_running)
{
	const struct session *session = governor->tracker->session;
	const struct sampler_abilities *abilities = &governor->abilities;
	double hertz = session->options->sample_hz;
	governor->is_free = !isnan(hertz) || !budget_is_limited(&session->budget);
	governor->ladder = governor->is_free ? ladder_fixed(isnan(hertz) ? FASTEST_HZ : hertz)
					     : ladder_within(allowance(governor, CLOCK_SHARE),
							     abilities->sample_s, abilities->most_rungs);
	add_channels(governor, !is_running && session->options->delay <= 0);
	governor->longest_period_s = governor->ladder.period_s[0];
	governor->costs.sample_s = abilities->sample_s;
	governor->birth_s = abilities->birth_s * (double)(governor->channels.count + 2);
	governor->random = hash_number((uint64_t)(clock_now() * 1e9));
	return governor->sampler->attach(governor->sampler_state, governor->channels.items,
					 governor->channels.count, is_running);
}

// It rises at once, and fades.
static void follow(double *rate, double latest, double span)
{
	*rate = fmax(latest, latest + (*rate - latest) * exp(-span / MEMORY_S));
}

// Those that held up any one thread. Threads that take turns wait for one another, so what one loses can hold
// up the rest.
static struct turns count_turns(struct governor *governor, double busy_cores, double span)
{
	const struct thread_activity *activity = &governor->tracker->activity;
	const struct sampler *sampler = governor->sampler;
	struct turn_costs *costs = &governor->costs.turn;
	double all = fmax((double)activity->turns / fmax(busy_cores - 0.5, 1), (double)activity->most_turns);
	if (!sampler->measure_turns || all < fmax(FEWEST_TURNS, TURNS_WORTH_MEASURING_HZ * span))
		return (struct turns){ all, all };
	if (costs->tick_s == 0)
		*costs = sampler->measure_turns();
	double room_s = fmin(sampler->coming_and_going_s(governor->sampler_state), activity->cpu_s / 2);
	double cold_share = room_s / (costs->timer_s + costs->alarm_s) / (double)activity->turns;
	return (struct turns){ all, all * fmin(cold_share, 1) };
}

static void charge_clock(struct governor *governor, struct turns turns, double span)
{
	const struct sampling_costs *costs = &governor->costs;
	double seconds = (governor->has_let_go ? residual_cost : attached_cost)(&costs->turn, turns);
	governor->attached_s += seconds;
	for (size_t rung = 0; rung < governor->ladder.rungs; rung++) {
		const struct channel *channel = &governor->channels.items[rung];
		double samples = fmin((double)channel->taken, span / channel->period_s); // of any one thread
		seconds += samples * costs->sample_s;
		if (channel->scale > 0)
			seconds += turns.cold * cold_turn_cost(&costs->turn, channel->period_s);
	}
	seconds += (double)governor->tracker->activity.births * governor->birth_s;
	budget_charge(&governor->tracker->session->budget, COST_SAMPLES, seconds);
}

static void charge_counters(struct governor *governor, double busy_cores, double span)
{
	double taken = 0;
	bool any_on = false;
	vec_each (channel, &governor->channels)
		if (channel->counter) {
			taken += (double)channel->taken / busy_cores;
			any_on |= channel->scale > 0;
		}
	budget_charge(&governor->tracker->session->budget, COST_COUNTERS, taken * governor->costs.sample_s);
	if (any_on)
		governor->counter_hz +=
			(taken / span - governor->counter_hz) * (1 - exp(-span / OWN_MEMORY_S));
}

void governor_charge(struct governor *governor)
{
	struct session *session = governor->tracker->session;
	struct thread_activity *activity = &governor->tracker->activity;
	double now = session_time(session), span = fmax(now - governor->charged_until, 1e-6);
	governor->charged_until = now;
	double busy_cores = fmax(activity->cpu_s / span, 1);
	struct turns turns = count_turns(governor, busy_cores, span);
	follow(&governor->turn_hz.all, turns.all / span, span);
	follow(&governor->turn_hz.cold, turns.cold / span, span);
	charge_clock(governor, turns, span);
	charge_counters(governor, busy_cores, span);
	*activity = (struct thread_activity){ 0 };

	double fading = exp(-span / OWN_MEMORY_S);
	vec_each (channel, &governor->channels) {
		governor->own_samples += (double)channel->taken;
		channel->taken = 0;
	}
	governor->own_samples *= fading;
	governor->own_cpu_s *= fading;
}

static void set_scale(struct governor *governor, size_t index, double scale)
{
	struct channel *channel = &governor->channels.items[index];
	bool changes = (channel->scale > 0) != (scale > 0);
	channel->scale = scale;
	if (changes)
		governor->sampler->toggle(governor->sampler_state, index);
}

// One hardware event at a time is sampled, so as to leave the processor's other counters to the totals.
static void steer_counters(struct governor *governor, double sample_s, double span)
{
	double duty = duty_within(governor->counter_hz * sample_s, allowance(governor, COUNTER_SHARE));
	double scale =
		duty_cycle_advance(&governor->counter_cycle, duty, span, random_unit(&governor->random));
	size_t rivals = 0, place = 0;
	vec_each (channel, &governor->channels)
		rivals += needs_hardware(channel);
	size_t chosen = random_next(&governor->random) % MAX(rivals, 1);
	for (size_t i = governor->ladder.rungs; i < governor->channels.count; i++) {
		bool is_rival = needs_hardware(&governor->channels.items[i]);
		set_scale(governor, i, !is_rival ? scale : place++ == chosen ? scale * (double)rivals : 0);
	}
}

static void set_hold(struct governor *governor, bool holds)
{
	if (governor->has_let_go == holds)
		governor->sampler->set_hold(governor->sampler_state, holds);
	governor->has_let_go = !holds;
}

static void steer_clock(struct governor *governor, const struct sampling_costs *costs, double span)
{
	struct ladder *ladder = &governor->ladder;
	ladder_steer(ladder, costs, allowance(governor, CLOCK_SHARE), governor->turn_hz, span);
	governor->has_paused |= ladder->duty < 1;
	governor->longest_period_s = fmax(governor->longest_period_s, ladder->period_s[ladder->rung]);
	double scale = duty_cycle_advance(&governor->clock_cycle, ladder->duty, span,
					  random_unit(&governor->random));
	for (size_t rung = 0; rung < ladder->rungs; rung++)
		if (rung != ladder->rung || scale == 0)
			set_scale(governor, rung, 0);
	set_hold(governor, scale > 0 || !(ladder->lets_go || governor->has_let_go));
	set_scale(governor, ladder->rung, scale);
}

void governor_steer(struct governor *governor, double span)
{
	const struct session *session = governor->tracker->session;
	const struct sampler *sampler = governor->sampler;
	struct sampling_costs costs = governor->costs;
	// With no core idle the program waits for the unwinding too. The first samples, which read each
	// module's tables, say little about the rest.
	if (session->budget.rates[COST_TARE] > 1e-4)
		costs.sample_s +=
			fmin(governor->own_cpu_s / fmax(governor->own_samples, 1), 2 * costs.sample_s);
	// A counter would keep its hold all the same.
	costs.can_let_go = sampler->can_let_go && !session->counters.count &&
			   sampler->can_let_go(governor->sampler_state);
	steer_clock(governor, &costs, span);
	steer_counters(governor, costs.sample_s, span);
}

bool governor_is_in_window(const struct governor *governor)
{
	return governor->clock_cycle.is_on && governor->clock_cycle.duty < 1;
}

void drop_governor(struct governor *governor)
{
	vec_free(&governor->channels);
}
