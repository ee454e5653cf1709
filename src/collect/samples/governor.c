#include "collect/samples/governor.h"

#include <math.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/random.h"

// Choices of policy, none of them a cost. Shares of the allowance:
#define CLOCK_SHARE 0.55
#define COUNTER_SHARE 0.2
#define LEAST_BESIDE_FIXED 0.3
#define LEAST_OF_BUDGET 0.5
// Parts of the clock's share.
#define FIRST_BESIDE_STOPS 0.8 // the probes still go by its samples
#define LEAST_BESIDE_STOPS 0.3 // once they have found the hot functions; the rest goes to the stops
#define LEAST_FOR_STOPS 0.35

#define HOT_FOUND_S 0.5
#define BURST_S 0.02 // the few timeslices of a program's start must not be taken for a rate
#define MEMORY_S 0.1
#define BIRTH_MEMORY_S 0.2
#define OWN_MEMORY_S 1.0
#define TIMESLICES_WORTH_MEASURING_HZ 200
#define FEWEST_TIMESLICES 10
#define MOST_NOTING 6 // times the kernel's cost of a birth: more is the reading of new modules

// Costs are measured with warm caches. The program meets them cold, and loses some of its own lines too: that
// is taken to cost as much again at most, and half of that on average.
static const struct range coldness = { 1.5, 1, 2 };
// A sample's interrupt also costs the program what its branch predictor knew, above all in a virtual machine.
// A tight loop loses nothing more; a compiler or a database, twice as much again.
static const struct range sample_coldness = { 2.2, 1, 3.2 };
// A stop is timed as it happens, but for the thread's getting up to speed again.
static const struct range stop_coldness = { 1.2, 1, 2 };

// In seconds a second. It is the same whatever the probes cost just now: they make room, and the rate stays
// steady. Device records and the heap's filters cannot make room.
static double allowance(const struct governor *governor, double share)
{
	struct session *session = governor->tracker->session;
	if (governor->is_free)
		return INFINITY;
	// Stacks come first: a debt is repaid by the rest.
	double whole = fmax(budget_allowance(&session->budget, session_time(session)),
			    isfinite(session->budget.cap) ? 0 : LEAST_OF_BUDGET * session->budget.share);
	struct balance balance = budget_balance(&session->budget);
	double fixed = balance.rates[COST_DEVICES] + balance.rates[COST_HEAP];
	return share * fmax(whole - fixed, LEAST_BESIDE_FIXED * whole) /
	       budget_price(&session->budget, coldness).likely;
}

// In the allowance's terms.
static double planned_sample_s(const struct governor *governor)
{
	const struct budget *budget = &governor->tracker->session->budget;
	double dearer = budget_price(budget, sample_coldness).likely / budget_price(budget, coldness).likely;
	return governor->abilities.sample_s * (governor->abilities.is_by_stops ? 1 : dearer);
}

static bool needs_hardware(const struct channel *channel)
{
	return channel->counter && channel->counter->event.attr.type != PERF_TYPE_SOFTWARE;
}

static void add_channels(struct governor *governor, bool at_once)
{
	for (size_t index = 0; index < governor->rates.count; index++)
		vec_push(&governor->channels,
			 { .period_s = governor->rates.period_s[index], .scale = at_once && !index });
	if (!governor->abilities.samples_counters)
		return;
	vec_each (counter, &governor->tracker->session->counters)
		if (!event_is_clock(&(*counter)->event)) {
			struct channel *channel = vec_push(&governor->channels, { .counter = *counter });
			channel->scale = at_once && !needs_hardware(channel);
		}
}

struct error *governor_attach(struct governor *governor, bool is_running)
{
	const struct session *session = governor->tracker->session;
	const struct sampler_abilities *abilities = &governor->abilities;
	double hertz = session->options->sample_hz;
	governor->is_free = !isnan(hertz) || !budget_is_limited(&session->budget);
	governor->costs.sample_s = planned_sample_s(governor);
	governor->rates = governor->is_free
				  ? sample_rates_fixed(isnan(hertz) ? FASTEST_HZ : hertz)
				  : sample_rates_within(allowance(governor, CLOCK_SHARE),
							governor->costs.sample_s, abilities->most_rates);
	add_channels(governor, session->options->delay <= 0);
	governor->longest_period_s = governor->rates.period_s[0];
	governor->random = hash_number((uint64_t)(clock_now() * 1e9));
	return governor->sampler->attach(governor->sampler_state, governor->channels.items,
					 governor->channels.count, is_running);
}

// It rises at once, and fades.
static void follow(double *rate, double latest, double span)
{
	*rate = fmax(latest, latest + (*rate - latest) * exp(-span / MEMORY_S));
}

// Those that held up any one thread. Threads that alternate wait for one another, so what one loses can hold
// up the rest.
static struct timeslices count_timeslices(struct governor *governor, double busy_cores, double span)
{
	const struct thread_activity *activity = &governor->tracker->activity;
	const struct sampler *sampler = governor->sampler;
	struct timeslice_costs *costs = &governor->costs.timeslice;
	double all = fmax((double)activity->timeslices / fmax(busy_cores - 0.5, 1),
			  (double)activity->most_timeslices);
	if (!sampler->measure_timeslices ||
	    all < fmax(FEWEST_TIMESLICES, TIMESLICES_WORTH_MEASURING_HZ * span))
		return (struct timeslices){ all, all };
	if (costs->tick_s == 0)
		*costs = sampler->measure_timeslices();
	double room_s = fmin(sampler->coming_and_going_s(governor->sampler_state), activity->cpu_s / 2);
	double cold_share = room_s / (costs->timer_s + costs->alarm_s) / (double)activity->timeslices;
	return (struct timeslices){ all, all * fmin(cold_share, 1) };
}

static double cost_of_births(struct governor *governor, double busy_cores, double span)
{
	double births = (double)governor->tracker->activity.births;
	governor->births += births;
	governor->own_births += births;
	if (governor->birth_s == 0 && governor->births >= FEWEST_TIMESLICES)
		governor->birth_s = governor->sampler->measure_birth(governor->sampler_state);
	// Nothing is told while the sampler has let go, so the last rate stands.
	if (governor->hold != LET_GO)
		governor->birth_hz += (births / busy_cores / span - governor->birth_hz) *
				      (1 - exp(-span / governor->rates.duty / BIRTH_MEMORY_S));
	return births * governor->birth_s;
}

static void charge_clock(struct governor *governor, struct timeslices timeslices, double busy_cores,
			 double span)
{
	const struct sampling_costs *costs = &governor->costs;
	struct budget *budget = &governor->tracker->session->budget;
	double by_timeslices =
		(governor->hold == LET_GO ? residual_cost : attached_cost)(&costs->timeslice, timeslices);
	double by_births = cost_of_births(governor, busy_cores, span), by_samples = 0;
	for (size_t index = 0; index <= governor->rates.count; index++) {
		const struct channel *channel =
			index < governor->rates.count ? &governor->channels.items[index] : &governor->burst;
		by_samples += (double)channel->taken * governor->abilities.sample_s;
		if (channel->scale > 0)
			by_timeslices +=
				timeslices.cold * cold_timeslice_cost(&costs->timeslice, channel->period_s);
	}
	budget_charge(budget, COST_SAMPLES, range_times(coldness, by_timeslices));
	budget_charge_threads(budget, COST_SAMPLES, range_times(coldness, by_births), 1);
	budget_charge_threads(budget, COST_SAMPLES, range_times(sample_coldness, by_samples), 1);
}

// The threads that are not stopped may well be waiting for those that are.
static void charge_stops(struct governor *governor, double busy_cores, double span)
{
	struct stop_bill *bill = &governor->stops->bill;
	double held_up = governor->abilities.is_by_stops ? 1 : busy_cores / fmax(bill->sampled_s / span, 1);
	budget_charge_threads(&governor->tracker->session->budget, COST_SAMPLES,
			      range_times(stop_coldness, bill->delay_s), (int)fmax(round(held_up), 1));
	governor->own_samples += bill->count;
	*bill = (struct stop_bill){ 0 };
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
	budget_charge(&governor->tracker->session->budget, COST_COUNTERS,
		      range_times(sample_coldness, taken * governor->abilities.sample_s));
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
	struct timeslices timeslices = count_timeslices(governor, busy_cores, span);
	follow(&governor->timeslice_hz.all, timeslices.all / fmax(span, BURST_S), span);
	follow(&governor->timeslice_hz.cold, timeslices.cold / fmax(span, BURST_S), span);
	charge_clock(governor, timeslices, busy_cores, span);
	charge_stops(governor, busy_cores, span);
	charge_counters(governor, busy_cores, span);
	double *unwatched_s = &governor->tracker->tally.spread.unwatched_s;
	*unwatched_s = governor->hold == HOLDING ? 0 : *unwatched_s + activity->cpu_s;
	*activity = (struct thread_activity){ 0 };

	double fading = exp(-span / OWN_MEMORY_S);
	vec_each (channel, &governor->channels) {
		governor->own_samples += (double)channel->taken;
		channel->taken = 0;
	}
	governor->own_samples += (double)governor->burst.taken;
	governor->burst.taken = 0;
	governor->own_samples *= fading;
	governor->own_births *= fading;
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
	struct duty_cycle *cycle = &governor->counter_cycle;
	duty_cycle_pass(cycle, span, cycle->is_on);
	double scale = duty_cycle_decide(cycle, duty, SHORTEST_WINDOW_S, random_unit(&governor->random));
	size_t rivals = 0, place = 0;
	vec_each (channel, &governor->channels)
		rivals += needs_hardware(channel);
	size_t chosen = random_next(&governor->random) % MAX(rivals, 1);
	for (size_t i = governor->rates.count; i < governor->channels.count; i++) {
		bool is_rival = needs_hardware(&governor->channels.items[i]);
		set_scale(governor, i, !is_rival ? scale : place++ == chosen ? scale * (double)rivals : 0);
	}
}

static void change_hold(struct governor *governor, enum hold hold)
{
	const struct sampler *sampler = governor->sampler;
	struct tracker *tracker = governor->tracker;
	double before = clock_own_cpu();
	if (governor->hold != LET_GO)
		sampler->let_go(governor->sampler_state);
	spread_end_burst(&tracker->tally.spread);
	tracker->tally.spread.is_in_burst = hold == BURSTING;
	governor->burst.period_s = governor->rates.burst_period_s;
	governor->burst.scale = 0;
	if (hold != LET_GO)
		sampler->take_hold(governor->sampler_state, hold == BURSTING ? &governor->burst : NULL);
	tracker->tells_tasks = hold != LET_GO;
	tracker->tells_mappings = hold == HOLDING;
	// Each half of a burst's cost counts for half.
	if (hold == BURSTING || governor->hold == BURSTING)
		governor->hold_cpu_s += (2 * (clock_own_cpu() - before) - governor->hold_cpu_s) / 4;
	governor->hold = hold;
}

// Perf cannot leave out the threads that stops sample, so it slows down for them all. Gives what it may
// spend.
static double share_with_stops(struct governor *governor)
{
	struct stops *stops = governor->stops;
	double whole = allowance(governor, CLOCK_SHARE);
	double first = fmax(1 - stops->covered_share, FIRST_BESIDE_STOPS);
	double kept =
		session_time(governor->tracker->session) < HOT_FOUND_S || governor->abilities.is_by_stops
			? first
			: fmax(1 - stops->covered_share, LEAST_BESIDE_STOPS);
	double for_stops = whole * (fmax(stops->covered_share, LEAST_FOR_STOPS) + first - kept) *
			   coldness.likely / stop_coldness.likely;
	if (!governor->abilities.is_by_stops)
		stops_set_period(stops, governor->is_free ? governor->rates.period_s[0]
							  : STANDARD_STOP_S / for_stops);
	return whole * kept;
}

static void steer_clock(struct governor *governor, const struct sampling_costs *costs, double span)
{
	struct sample_rates *rates = &governor->rates;
	sample_rates_steer(rates, costs, share_with_stops(governor), governor->timeslice_hz, span);
	double period_s = rates->lets_go ? rates->burst_period_s : rates->period_s[rates->current];
	LOG("samples",
	    "%.0f Hz, duty %.3f%s; a sample %.1f us, a birth %.1f us, a hold %.1f ms; %.0f timeslices a "
	    "second",
	    1 / period_s, rates->duty, rates->lets_go ? ", letting go" : "", 1e6 * costs->sample_s,
	    1e6 * governor->birth_s, 1e3 * governor->hold_cpu_s, governor->timeslice_hz.all);
	governor->has_paused |= rates->duty < 1;
	governor->longest_period_s = fmax(governor->longest_period_s, period_s);
	duty_cycle_pass(&governor->clock_cycle, span, governor->clock_cycle.is_on);
	if (governor->hold == BURSTING)
		governor->clock_cycle.left_s = 0;
	double scale = duty_cycle_decide(&governor->clock_cycle, rates->duty, rates->window_s,
					 random_unit(&governor->random));
	enum hold hold = !rates->lets_go ? HOLDING : scale > 0 ? BURSTING : LET_GO;
	for (size_t index = 0; index < rates->count; index++)
		if (index != rates->current || hold != HOLDING)
			set_scale(governor, index, 0);
	if (hold != governor->hold || hold == BURSTING) // Draining has ended the last burst.
		change_hold(governor, hold);
	if (hold == HOLDING)
		set_scale(governor, rates->current, scale);
}

void governor_steer(struct governor *governor, double span)
{
	struct session *session = governor->tracker->session;
	const struct sampler *sampler = governor->sampler;
	struct sampling_costs costs = governor->costs;
	// With no core idle the program waits for the unwinding too. The first samples, which read each
	// module's tables, say little about the rest.
	struct concurrency concurrency = budget_balance(&session->budget).concurrency;
	double unwinding =
		fmin(governor->own_cpu_s / fmax(governor->own_samples, 1), 2 * governor->abilities.sample_s);
	costs.sample_s += concurrency.saturation * unwinding / coldness.likely;
	// The rest goes on the tasks that come and go, and their mappings.
	double noting = fmax(governor->own_cpu_s - unwinding * governor->own_samples, 0) /
			fmax(governor->own_births, 1);
	noting = fmin(noting, MOST_NOTING * governor->birth_s);
	costs.births =
		governor->birth_hz * (governor->birth_s + concurrency.saturation * noting / coldness.likely);
	costs.hold_s = concurrency.saturation * governor->hold_cpu_s /
		       (concurrency.is_coupled ? 1 : concurrency.busy) / coldness.likely;
	if (concurrency.is_coupled) // One thread's sample holds up the rest.
		costs.sample_s *= concurrency.busy;
	// A counter would keep its hold all the same.
	costs.can_let_go = sampler->can_let_go && !session->counters.count &&
			   sampler->can_let_go(governor->sampler_state);
	steer_clock(governor, &costs, span);
	steer_counters(governor, costs.sample_s, span);
}

double governor_window_left(const struct governor *governor)
{
	const struct duty_cycle *cycle = &governor->clock_cycle;
	return cycle->is_on && cycle->duty < 1 ? cycle->left_s : 0;
}

void drop_governor(struct governor *governor)
{
	vec_free(&governor->channels);
}
