#include "collect/samples/pace.h"

#include <math.h>

#define HEADROOM 0.85 // a rung is climbed only if it fits this well
#define LEAST_HOLD_S 0.2
#define SLOWEST_HZ 1.0
#define LEAST_DUTY 0.02

struct pace pace_fixed(double hertz)
{
	return (struct pace){ .rungs = 1, .period_s = { 1 / hertz }, .duty = 1 };
}

struct pace pace_ladder(double allowance, double sample_s, size_t rungs)
{
	static const double slowdowns[MOST_RUNGS + 1][MOST_RUNGS] = {
		[1] = { 1 }, [2] = { 1, 7.1 }, [3] = { 1, 2.3, 13.1 }, [4] = { 1, 1.7, 4.3, 19.1 }
	};
	double top = fmax(fmin(HEADROOM * allowance / sample_s, FASTEST_HZ), SLOWEST_HZ);
	struct pace pace = { .rungs = rungs, .duty = 1 };
	for (size_t i = 0; i < rungs; i++)
		pace.period_s[i] = slowdowns[rungs][i] / top;
	return pace;
}

double pace_duty(double cost, double allowance)
{
	return cost <= allowance ? 1 : fmax(allowance / cost, LEAST_DUTY);
}

// As if the thread were always busy: a rate that followed each pause would be too high when the pause ends.
static double rung_cost(const struct pace *pace, const struct sampling_costs *costs, size_t rung,
			double turn_hz)
{
	return costs->sample_s / pace->period_s[rung] + costs->turn_s[rung] * turn_hz;
}

void pace_steer(struct pace *pace, const struct sampling_costs *costs, double allowance, double turn_hz,
		double span)
{
	size_t rung = pace->rung;
	pace->held_s += span;
	while (rung + 1 < pace->rungs && rung_cost(pace, costs, rung, turn_hz) > allowance)
		rung++;
	while (rung && pace->held_s >= LEAST_HOLD_S &&
	       rung_cost(pace, costs, rung - 1, turn_hz) <= (HEADROOM + 1e-9) * allowance)
		rung--;
	if (rung != pace->rung)
		pace->held_s = 0;
	pace->rung = rung;
	pace->duty = pace_duty(rung_cost(pace, costs, rung, turn_hz), allowance);
}
