#include "govern/control.h"

#include <math.h>

#include "base/vec.h"
#include "wire/agent.h"

// Choices of policy, none of them a cost.
#define BURST_S 0.25     // a reserve is spread over this long
#define EXACT_SHARE 0.25 // of the allowance, for exact counts when not all can be
#define RARE_ROOM 3      // times that, for those that would cost more to switch
#define TIMING_SHARE 0.1 // and for timing then
#define HYSTERESIS 3     // a probe that has lost its exactness, or its timing, ranks as so much dearer
#define OVERSPENDING 3.5 // times the plan
#define BLIND_OVERSPENDING 2
#define SHORTEST_WINDOW_S 0.002
#define SHORTEST_PERIOD_S 0.03
#define USUAL_PERIOD_S 0.25
#define RETURN_PERIOD_S 0.05
#define SOONEST_S 0.004
#define PHASE_HASTE 8
#define NEWCOMERS_LOAD 0.25  // until a short window has shown it
#define SWITCHING_SHARE 0.35 // of what windows cost, at most
#define SCARCE_SWITCHING_SHARE 0.7
#define GREATEST_DUTY 0.25   // more would hardly improve an estimate
#define ENOUGH_TIMINGS 500.0 // a second: nor would more improve a thinned function's figures
#define TOO_BRIEF 4          // timing costs: a call this short is not worth thinned timing

struct ranked {
	double key;
	struct demand *demand;
};

typedef VEC(struct ranked) ranking_t;

double control_price(struct range cost)
{
	return fmax(cost.likely, cost.high / OVERSPENDING);
}

// The same where no window will correct it.
static double dear(struct range cost)
{
	return fmax(sqrt(cost.likely * cost.high), cost.high / BLIND_OVERSPENDING);
}

static int by_key(const void *a, const void *b)
{
	return ORDER(((const struct ranked *)a)->key, ((const struct ranked *)b)->key);
}

// Keeps in the cheapest probes that fit in `room`. Gives their load.
static double choose_exact(struct demand *demands, size_t count, const struct prices *prices, double room)
{
	scoped(vec) ranking_t ranking = { 0 };
	for (struct demand *demand = demands; demand < demands + count; demand++)
		if (!isnan(demand->rate))
			vec_push(&ranking, { demand->rate * (demand->is_windowed ? HYSTERESIS : 1), demand });
	vec_sort(&ranking, by_key);
	double load = 0;
	vec_each (item, &ranking) {
		double more = item->key * control_price(prices->count);
		bool is_dearer_to_switch = more <= 2 * prices->toggle / USUAL_PERIOD_S;
		item->demand->is_windowed = load + more > (is_dearer_to_switch ? RARE_ROOM * room : room);
		load += item->demand->is_windowed ? 0 : item->demand->rate * control_price(prices->count);
	}
	return load;
}

static struct schedule schedule_windows(const struct demand *demands, size_t count,
					const struct prices *prices, double room)
{
	double switching = 2 * prices->stop, load = 0;
	bool has_newcomers = false;
	for (const struct demand *demand = demands; demand < demands + count; demand++)
		if (demand->is_windowed) {
			switching += 2 * prices->toggle;
			has_newcomers |= isnan(demand->rate);
			load += isnan(demand->rate) ? 0 : demand->rate * control_price(prices->count);
		}
	load = fmin(load + (has_newcomers ? NEWCOMERS_LOAD : 0),
		    1); // A window cannot cost more than its length.
	if (room <= 0)
		return (struct schedule){ SHORTEST_WINDOW_S, INFINITY };
	// Windows that are rarer than the program's phases are of little use, however long.
	double share = switching > SWITCHING_SHARE * room * USUAL_PERIOD_S ? SCARCE_SWITCHING_SHARE
									   : SWITCHING_SHARE;
	double period =
		fmax(fmax(switching / share, switching + SHORTEST_WINDOW_S * load) / room, SHORTEST_PERIOD_S);
	double length = has_newcomers ? SHORTEST_WINDOW_S
			: load > 0    ? (room * period - switching) / load
				      : INFINITY;
	return (struct schedule){ fmin(length, GREATEST_DUTY * period), period };
}

// A stride changes only by two steps or more, so that it does not follow every flutter of the rate.
static void thin(struct demand *demand, double timings_a_second)
{
	double wanted = fmax(ceil(log2(demand->rate / timings_a_second)), LEAST_STRIDE);
	if (wanted >= STRIDE_COUNTED)
		demand->stride = STRIDE_COUNTED;
	else if (!demand->stride || demand->stride == STRIDE_COUNTED || fabs(wanted - demand->stride) >= 2)
		demand->stride = (uint8_t)wanted;
}

static double timing_load(const struct demand *demand, const struct prices *prices)
{
	return demand->stride == STRIDE_COUNTED
		       ? 0
		       : demand->rate * (prices->exit + ldexp(prices->timing, -demand->stride));
}

static void share_timing(struct demand *demands, size_t count, const struct prices *prices, double left)
{
	scoped(vec) ranking_t ranking = { 0 };
	for (struct demand *demand = demands; demand < demands + count; demand++)
		if (!demand->can_time || demand->is_windowed)
			demand->stride = STRIDE_COUNTED;
		else if (demand->rate > 0)
			vec_push(&ranking, { demand->rate * (demand->stride ? HYSTERESIS : 1), demand });
	vec_sort(&ranking, by_key);
	for (size_t i = 0; i < ranking.count; i++) {
		struct demand *demand = ranking.items[i].demand;
		double rate = ranking.items[i].key, fair = left / (double)(ranking.count - i);
		double for_timings =
			fair - (demand->stride == STRIDE_COUNTED ? rate : demand->rate) * prices->exit;
		if (rate * (prices->exit + prices->timing) <= fair)
			demand->stride = 0;
		else if (demand->mean_s < TOO_BRIEF * prices->timing || for_timings < fair / 4)
			demand->stride = STRIDE_COUNTED;
		else
			thin(demand, fmin(for_timings / prices->timing, ENOUGH_TIMINGS));
		left = fmax(left - timing_load(demand, prices), 0);
	}
}

struct allowance control_hedge(struct allowance allowance, struct range booked, struct budget *budget,
			       double now)
{
	double doubt = dear(booked) - booked.likely;
	return (struct allowance){ allowance.rate,
				   fmin(allowance.reserve, budget_reserve(budget, now) - doubt) };
}

struct schedule control_decide(struct demand *demands, size_t count, const struct prices *prices,
			       struct allowance allowance)
{
	double calls = 0, burst = fmax(allowance.reserve, 0) / BURST_S;
	bool has_windows = false;
	for (const struct demand *demand = demands; demand < demands + count; demand++) {
		calls += demand->rate;
		has_windows |= demand->is_windowed;
	}
	// Only windows show what a count really costs, so all stay in only if they fit even at a high price.
	if (calls * dear(prices->count) <=
	    (has_windows ? allowance.rate / HYSTERESIS : allowance.rate + burst)) {
		for (struct demand *demand = demands; demand < demands + count; demand++)
			demand->is_windowed = false;
		double left = allowance.rate - calls * control_price(prices->count);
		// Timing leaves the reserve to counting, unless counting is far from needing it.
		left += left > 0.75 * allowance.rate ? burst / 2 : 0;
		share_timing(demands, count, prices, fmax(left / 2, TIMING_SHARE * allowance.rate));
		return (struct schedule){ SHORTEST_WINDOW_S, INFINITY };
	}
	double exact = choose_exact(demands, count, prices, EXACT_SHARE * allowance.rate);
	share_timing(demands, count, prices, TIMING_SHARE * allowance.rate);
	return schedule_windows(demands, count, prices,
				fmax((1 - TIMING_SHARE) * allowance.rate - exact, allowance.rate / 2));
}

double control_gap(struct schedule schedule, struct gap_inputs inputs, struct budget *budget, double now)
{
	double period = isinf(schedule.period) && inputs.has_returners ? RETURN_PERIOD_S : schedule.period;
	// The first windows come sooner, so that a short run has some. Without any, the probes were in vain.
	if ((inputs.is_first || budget_burst(budget, now) > BUDGET_GRACE_S / 8) && isfinite(period))
		period = fmin(period, fmax(inputs.age_s, SOONEST_S));
	if (inputs.is_new_phase && budget_reserve(budget, now) > 0)
		period /= PHASE_HASTE;
	return fmax(period - schedule.length, schedule.length) * (1 + inputs.chance);
}
