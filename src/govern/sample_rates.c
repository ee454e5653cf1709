#include "govern/sample_rates.h"

#include <math.h>

#include "base/invariant.h"

// Choices of policy, none of them a cost.
#define TOP_SHARE 0.85     // of the allowance: the top rate leaves room for a few timeslices
#define CLIMBING_SHARE 0.9 // a faster rate is taken only if it fits this well
#define LEAST_PART_FOR_SAMPLES 0.3
#define MOST_FOR_HOLDING 0.7
#define BIRTHS_FORGIVEN 0.6 // of their cost, since letting go loses whole processes
#define RESIDUAL_SHARE 0.15
#define LEAST_HOLD_S 0.2
#define SLOWEST_HZ 1.0
#define LEAST_DUTY 0.02
#define FASTEST_BURST_HZ 3989.0 // a prime, below the rate at which a loaded kernel throttles
#define LONGEST_BURST_S 0.04
#define LEAST_BURSTS 10 // in the run so far

struct sample_rates sample_rates_fixed(double hertz)
{
	return (struct sample_rates){
		.count = 1, .period_s = { 1 / hertz }, .duty = 1, .window_s = SHORTEST_WINDOW_S
	};
}

struct sample_rates sample_rates_within(double allowance, double sample_s, size_t count)
{
	INVARIANT(count >= 1 && count <= MOST_RATES);
	// They span about a decade. None is a whole number, or a rate could keep step with the program.
	static const double slowdowns[MOST_RATES + 1][MOST_RATES] = {
		[1] = { 1 }, [2] = { 1, 7.1 }, [3] = { 1, 2.3, 13.1 }, [4] = { 1, 1.7, 3.7, 8.3 }
	};
	double top = fmax(fmin(TOP_SHARE * allowance / sample_s, FASTEST_HZ), SLOWEST_HZ);
	struct sample_rates rates = { .count = count, .duty = 1, .window_s = SHORTEST_WINDOW_S };
	for (size_t i = 0; i < count; i++)
		rates.period_s[i] = slowdowns[count][i] / top;
	return rates;
}

double duty_within(double cost, double allowance)
{
	return cost <= allowance ? 1 : fmax(allowance / cost, LEAST_DUTY);
}

double attached_cost(const struct timeslice_costs *costs, struct timeslices timeslices)
{
	return costs->attached_s * (timeslices.all + timeslices.cold) / 2;
}

double residual_cost(const struct timeslice_costs *costs, struct timeslices timeslices)
{
	return RESIDUAL_SHARE * costs->attached_s * timeslices.all;
}

double cold_timeslice_cost(const struct timeslice_costs *costs, double period_s)
{
	// What is left of the period, and of the tick's, is anything up to the whole.
	double is_first = period_s < costs->tick_s ? 1 - period_s / (2 * costs->tick_s)
						   : costs->tick_s / (2 * period_s);
	return costs->timer_s + is_first * costs->alarm_s;
}

// As if the thread were always busy: a rate that followed each pause would be too high when the pause ends.
static double rate_cost(const struct sample_rates *rates, const struct sampling_costs *costs, size_t index,
			double cold_hz)
{
	double period_s = rates->period_s[index];
	return costs->sample_s / period_s + cold_timeslice_cost(&costs->timeslice, period_s) * cold_hz;
}

// When no rate fits, the one that gives the most samples for its cost.
static void choose_duty(struct sample_rates *rates, const struct sampling_costs *costs, double allowance,
			double cold_hz)
{
	double best_hz = 0;
	rates->current = rates->count - 1;
	for (size_t index = 0; index < rates->count; index++) {
		double cost = rate_cost(rates, costs, index, cold_hz);
		double hertz = allowance / cost / rates->period_s[index];
		if (hertz > best_hz && allowance / cost >= LEAST_DUTY) {
			best_hz = hertz;
			rates->current = index;
		}
	}
	rates->duty = duty_within(rate_cost(rates, costs, rates->current, cold_hz), allowance);
}

// Timeslices cost the same at any high rate, so the samples may cost as much again. Threads that are taken
// hold of one by one cannot hand a timer over, so all timeslices are cold.
static void plan_bursts(struct sample_rates *rates, const struct sampling_costs *costs, double allowance,
			double timeslice_hz)
{
	const struct timeslice_costs *timeslice = &costs->timeslice;
	double holding = (timeslice->attached_s + timeslice->timer_s + timeslice->alarm_s) * timeslice_hz +
			 costs->births;
	rates->burst_period_s =
		fmin(fmax(costs->sample_s / holding, 1 / FASTEST_BURST_HZ), rates->period_s[0]);
	double running = holding + costs->sample_s / rates->burst_period_s;
	// Long enough that a third of its cost goes on taking hold, if there can be several such.
	double wanted_s = fmin(2 * costs->hold_s, allowance * rates->age_s / LEAST_BURSTS) / running;
	rates->window_s = fmin(fmax(wanted_s, SHORTEST_WINDOW_S), LONGEST_BURST_S);
	rates->duty = fmin(allowance / (running + costs->hold_s / rates->window_s), 1);
}

// To pay what no rate saves and then take no samples would be a waste.
static double part_left(double allowance, double unavoidable)
{
	return fmax(allowance - unavoidable, LEAST_PART_FOR_SAMPLES * allowance);
}

void sample_rates_steer(struct sample_rates *rates, const struct sampling_costs *costs, double allowance,
			struct timeslices timeslice_hz, double span)
{
	double attached = attached_cost(&costs->timeslice, timeslice_hz) + costs->births;
	// A slow rate misses most of a tree of short processes.
	double left = costs->births > attached / 4 ? allowance : part_left(allowance, attached);
	size_t before = rates->current, index = before;
	rates->held_s += span;
	rates->age_s += span;
	while (index + 1 < rates->count && rate_cost(rates, costs, index, timeslice_hz.cold) > left)
		index++;
	while (index && rates->held_s >= LEAST_HOLD_S &&
	       rate_cost(rates, costs, index - 1, timeslice_hz.cold) <= CLIMBING_SHARE * left)
		index--;
	rates->current = index;
	rates->duty = 1;
	rates->window_s = SHORTEST_WINDOW_S;
	// Taking hold for good opens every event anew, so it must be worth it by a margin.
	double most = MOST_FOR_HOLDING * allowance / (rates->lets_go ? 2 : 1);
	rates->lets_go = costs->can_let_go && attached - BIRTHS_FORGIVEN * costs->births > most;
	if (rates->lets_go)
		plan_bursts(rates, costs,
			    part_left(allowance, residual_cost(&costs->timeslice, timeslice_hz)),
			    timeslice_hz.all);
	else if (rate_cost(rates, costs, index, timeslice_hz.cold) > left)
		choose_duty(rates, costs, left, timeslice_hz.cold);
	if (rates->current != before)
		rates->held_s = 0;
}

void duty_cycle_pass(struct duty_cycle *cycle, double span, bool was_on)
{
	cycle->owed_s += span * (cycle->duty - was_on);
	cycle->left_s -= was_on ? span : 0;
}

double duty_cycle_decide(struct duty_cycle *cycle, double duty, double window_s, double chance)
{
	if (cycle->is_on && cycle->duty < 1 && cycle->left_s > window_s / 4)
		return 1 / cycle->duty;
	cycle->owed_s = duty < 1 ? cycle->owed_s : 0;
	cycle->duty = duty;
	cycle->left_s = window_s;
	cycle->is_on = duty >= 1 || (duty > 0 && cycle->owed_s > chance * window_s);
	return cycle->is_on ? 1 / duty : 0;
}
