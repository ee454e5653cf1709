#include "govern/ladder.h"

#include <math.h>

#define TOP_SHARE 0.85     // of the allowance: the top rung leaves room for a few turns
#define CLIMBING_SHARE 0.9 // a rung is climbed only if it fits this well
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

struct ladder ladder_fixed(double hertz)
{
	return (struct ladder){
		.rungs = 1, .period_s = { 1 / hertz }, .duty = 1, .window_s = SHORTEST_WINDOW_S
	};
}

struct ladder ladder_within(double allowance, double sample_s, size_t rungs)
{
	static const double slowdowns[MOST_RUNGS + 1][MOST_RUNGS] = {
		[1] = { 1 }, [2] = { 1, 7.1 }, [3] = { 1, 2.3, 13.1 }, [4] = { 1, 1.7, 4.3, 19.1 }
	};
	double top = fmax(fmin(TOP_SHARE * allowance / sample_s, FASTEST_HZ), SLOWEST_HZ);
	struct ladder ladder = { .rungs = rungs, .duty = 1, .window_s = SHORTEST_WINDOW_S };
	for (size_t i = 0; i < rungs; i++)
		ladder.period_s[i] = slowdowns[rungs][i] / top;
	return ladder;
}

double duty_within(double cost, double allowance)
{
	return cost <= allowance ? 1 : fmax(allowance / cost, LEAST_DUTY);
}

double attached_cost(const struct turn_costs *costs, struct turns turns)
{
	return costs->attached_s * (turns.all + turns.cold) / 2;
}

double residual_cost(const struct turn_costs *costs, struct turns turns)
{
	return RESIDUAL_SHARE * costs->attached_s * turns.all;
}

double cold_turn_cost(const struct turn_costs *costs, double period_s)
{
	// What is left of the period, and of the tick's, is anything up to the whole.
	double is_first = period_s < costs->tick_s ? 1 - period_s / (2 * costs->tick_s)
						   : costs->tick_s / (2 * period_s);
	return costs->timer_s + is_first * costs->alarm_s;
}

// As if the thread were always busy: a rate that followed each pause would be too high when the pause ends.
static double rung_cost(const struct ladder *ladder, const struct sampling_costs *costs, size_t rung,
			double cold_hz)
{
	double period_s = ladder->period_s[rung];
	return costs->sample_s / period_s + cold_turn_cost(&costs->turn, period_s) * cold_hz;
}

// When no rung fits, the one that gives the most samples for its cost.
static void choose_duty(struct ladder *ladder, const struct sampling_costs *costs, double allowance,
			double cold_hz)
{
	double best_hz = 0;
	ladder->rung = ladder->rungs - 1;
	for (size_t rung = 0; rung < ladder->rungs; rung++) {
		double cost = rung_cost(ladder, costs, rung, cold_hz);
		double hertz = allowance / cost / ladder->period_s[rung];
		if (hertz > best_hz && allowance / cost >= LEAST_DUTY) {
			best_hz = hertz;
			ladder->rung = rung;
		}
	}
	ladder->duty = duty_within(rung_cost(ladder, costs, ladder->rung, cold_hz), allowance);
}

// Turns cost the same at any high rate, so the samples may cost as much again. Threads that are taken hold of
// one by one cannot hand a timer over, so all turns are cold.
static void plan_bursts(struct ladder *ladder, const struct sampling_costs *costs, double allowance,
			double turn_hz)
{
	const struct turn_costs *turn = &costs->turn;
	double holding = (turn->attached_s + turn->timer_s + turn->alarm_s) * turn_hz + costs->births;
	ladder->burst_period_s =
		fmin(fmax(costs->sample_s / holding, 1 / FASTEST_BURST_HZ), ladder->period_s[0]);
	double running = holding + costs->sample_s / ladder->burst_period_s;
	// Long enough that a third of its cost goes on taking hold, if there can be several such.
	double wanted_s = fmin(2 * costs->hold_s, allowance * ladder->age_s / LEAST_BURSTS) / running;
	ladder->window_s = fmin(fmax(wanted_s, SHORTEST_WINDOW_S), LONGEST_BURST_S);
	ladder->duty = fmin(allowance / (running + costs->hold_s / ladder->window_s), 1);
}

// To pay what no rung saves and then take no samples would be a waste.
static double part_left(double allowance, double unavoidable)
{
	return fmax(allowance - unavoidable, LEAST_PART_FOR_SAMPLES * allowance);
}

void ladder_steer(struct ladder *ladder, const struct sampling_costs *costs, double allowance,
		  struct turns turn_hz, double span)
{
	double attached = attached_cost(&costs->turn, turn_hz) + costs->births;
	// A slow rung misses most of a tree of short processes.
	double left = costs->births > attached / 4 ? allowance : part_left(allowance, attached);
	size_t before = ladder->rung, rung = before;
	ladder->held_s += span;
	ladder->age_s += span;
	while (rung + 1 < ladder->rungs && rung_cost(ladder, costs, rung, turn_hz.cold) > left)
		rung++;
	while (rung && ladder->held_s >= LEAST_HOLD_S &&
	       rung_cost(ladder, costs, rung - 1, turn_hz.cold) <= CLIMBING_SHARE * left)
		rung--;
	ladder->rung = rung;
	ladder->duty = 1;
	ladder->window_s = SHORTEST_WINDOW_S;
	// Taking hold for good opens every event anew, so it must be worth it by a margin.
	double most = MOST_FOR_HOLDING * allowance / (ladder->lets_go ? 2 : 1);
	ladder->lets_go = costs->can_let_go && attached - BIRTHS_FORGIVEN * costs->births > most;
	if (ladder->lets_go)
		plan_bursts(ladder, costs, part_left(allowance, residual_cost(&costs->turn, turn_hz)),
			    turn_hz.all);
	else if (rung_cost(ladder, costs, rung, turn_hz.cold) > left)
		choose_duty(ladder, costs, left, turn_hz.cold);
	if (ladder->rung != before)
		ladder->held_s = 0;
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
