#include "collect/samples/governor.h"

#include <math.h>
#include <sys/param.h>

#include "base/random.h"

// Shares of the budget.
#define CLOCK_SHARE 0.5
#define COUNTER_SHARE 0.2

#define MEMORY_S 0.1
#define OWN_MEMORY_S 1.0
#define TURNS_WORTH_MEASURING_HZ 100

// Of a share of elapsed time, the same whatever the probes have spent: they make room, and the rate stays
// steady.
static double allowance(const struct governor *governor, double share)
{
	const struct budget *budget = &governor->tracker->session->budget;
	if (governor->is_free)
		return INFINITY;
	return share *
	       (isfinite(budget->cap) ? fmin(budget->share, budget_allowance(budget)) : budget->share);
}

static bool needs_hardware(const struct channel *channel)
{
	return channel->counter && channel->counter->event.attr.type != PERF_TYPE_SOFTWARE;
}

static void add_channels(struct governor *governor, bool from_exec)
{
	for (size_t rung = 0; rung < governor->pace.rungs; rung++)
		vec_push(&governor->channels,
			 { .period_s = governor->pace.period_s[rung], .scale = from_exec && !rung });
	if (!governor->abilities.samples_counters)
		return;
	const struct counter *counter;
	for (size_t i = 0; (counter = counters_at(governor->tracker->session, i)); i++)
		if (counter_is_measured(counter) && !event_is_clock(&counter->event)) {
			struct channel *channel = vec_push(&governor->channels, { .counter = counter });
			channel->scale = from_exec && !needs_hardware(channel);
		}
}

struct error *governor_attach(struct governor *governor, bool is_running)
{
	const struct session *session = governor->tracker->session;
	const struct sampler_abilities *abilities = &governor->abilities;
	double hertz = session->options->sample_hz;
	governor->is_free = !isnan(hertz) || !budget_is_limited(&session->budget);
	governor->pace = governor->is_free ? pace_fixed(isnan(hertz) ? FASTEST_HZ : hertz)
					   : pace_ladder(allowance(governor, CLOCK_SHARE),
							 abilities->sample_s, abilities->most_rungs);
	add_channels(governor, !is_running && session->options->delay <= 0);
	governor->costs.sample_s = abilities->sample_s;
	governor->costs.birth_s = abilities->birth_s * (double)(governor->channels.count + 2);
	governor->random = hash_number((uint64_t)(clock_now() * 1e9));
	return governor->sampler->attach(governor->sampler_state, governor->channels.items,
					 governor->channels.count, is_running);
}

static void measure_turn_costs(struct governor *governor)
{
	for (size_t rung = 0; governor->sampler->turn_cost && rung < governor->pace.rungs; rung++)
		governor->costs.turn_s[rung] =
			governor->sampler->turn_cost(governor->sampler_state, governor->pace.period_s[rung]);
	governor->knows_turn_costs = true;
}

// It rises at once, and fades.
static void follow(double *rate, double latest, double span)
{
	*rate = fmax(latest, latest + (*rate - latest) * exp(-span / MEMORY_S));
}

static void charge_clock(struct governor *governor, double turns, double span)
{
	struct budget *budget = &governor->tracker->session->budget;
	for (size_t rung = 0; rung < governor->pace.rungs; rung++) {
		const struct channel *channel = &governor->channels.items[rung];
		double samples = fmin((double)channel->taken, span / channel->period_s); // of any one thread
		budget_charge(budget, COST_SAMPLES, samples * governor->costs.sample_s);
		if (channel->scale > 0)
			budget_charge(budget, COST_SAMPLES, turns * governor->costs.turn_s[rung]);
	}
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
	struct activity *activity = &governor->tracker->activity;
	double now = session_time(session), span = fmax(now - governor->charged_until, 1e-6);
	governor->charged_until = now;
	// Threads that take turns wait for one another, so what each loses holds up the rest.
	double busy_cores = fmax(activity->cpu_s / span, 1);
	double turns = fmax((double)activity->turns / busy_cores, (double)activity->most_turns);
	follow(&governor->turn_hz, turns / span, span);
	if (!governor->knows_turn_costs && turns > 10 && governor->turn_hz > TURNS_WORTH_MEASURING_HZ)
		measure_turn_costs(governor);
	charge_clock(governor, turns, span);
	charge_counters(governor, busy_cores, span);
	budget_charge(&session->budget, COST_SAMPLES, (double)activity->births * governor->costs.birth_s);
	*activity = (struct activity){ 0 };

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

// The scale of the samples in the next span, or 0 for none.
static double draw(struct governor *governor, double duty)
{
	return random_unit(&governor->random) < duty ? 1 / duty : 0;
}

// One hardware event at a time is sampled, so as to leave the processor's other counters to the totals.
static void steer_counters(struct governor *governor, double sample_s)
{
	double scale = draw(governor,
			    pace_duty(governor->counter_hz * sample_s, allowance(governor, COUNTER_SHARE)));
	size_t rivals = 0, place = 0;
	vec_each (channel, &governor->channels)
		rivals += needs_hardware(channel);
	size_t chosen = random_next(&governor->random) % MAX(rivals, 1);
	for (size_t i = governor->pace.rungs; i < governor->channels.count; i++) {
		bool is_rival = needs_hardware(&governor->channels.items[i]);
		set_scale(governor, i, !is_rival ? scale : place++ == chosen ? scale * (double)rivals : 0);
	}
}

void governor_steer(struct governor *governor, double span)
{
	struct sampling_costs costs = governor->costs;
	// With no core idle the program waits for the unwinding too. The first samples, which read each
	// module's tables, say little about the rest.
	if (governor->tracker->session->budget.rates[COST_TARE] > 1e-4)
		costs.sample_s +=
			fmin(governor->own_cpu_s / fmax(governor->own_samples, 1), 2 * costs.sample_s);
	struct pace *pace = &governor->pace;
	pace_steer(pace, &costs, allowance(governor, CLOCK_SHARE), governor->turn_hz, span);
	governor->has_paused |= pace->duty < 1;
	for (size_t rung = 0; rung < pace->rungs; rung++)
		if (rung != pace->rung)
			set_scale(governor, rung, 0);
	set_scale(governor, pace->rung, draw(governor, pace->duty));
	steer_counters(governor, costs.sample_s);
}

void drop_governor(struct governor *governor)
{
	vec_free(&governor->channels);
}
