#include "collect/probes/control.h"

#include <math.h>

#include "base/vec.h"
#include "collect/probes/costs.h"
#include "wire/agent.h"

#define BURST_S 0.25      // a reserve is spread over this long
#define EXACT_SHARE 0.3   // of the allowance, for exact counts when not all can be
#define FIXED_SHARE 0.4   // for those and the probes that have no window site
#define GUIDE_SHARE 0.15  // for one hot function, on top
#define TIMING_SHARE 0.08 // kept for timing, whatever counting wants
#define LEAST_WINDOW_SHARE 0.2
#define ENOUGH_TIMINGS 500.0 // a second: more would hardly improve a thinned function's figures
#define TOO_BRIEF 4          // timing costs: a call this short is not worth thinned timing

struct ranked {
	double key;
	struct demand *demand;
};

typedef VEC(struct ranked) ranking_t;

static int by_key(const void *a, const void *b)
{
	return ORDER(((const struct ranked *)a)->key, ((const struct ranked *)b)->key);
}

static double count_load(const struct demand *demand)
{
	return demand->rate * demand->count_cost;
}

// Removes the dearest of the probes that cannot be windowed until the rest fit. Gives their load.
static double shed_fixed(const ranking_t *ranking, double load, double limit)
{
	for (size_t i = ranking->count; i-- && load > limit;) {
		struct demand *demand = ranking->items[i].demand;
		if (!demand->can_window && demand->can_remove) {
			demand->presence = REMOVED;
			load -= count_load(demand);
		}
	}
	return load;
}

// The hottest that is affordable; but a guide is of use only while it stays the same. Gives its load.
static double choose_guide(const ranking_t *ranking, double limit)
{
	struct demand *guide = NULL;
	double best = 0;
	vec_each (item, ranking) {
		struct demand *demand = item->demand;
		double merit = demand->rate * (demand->guides ? 4 : 1);
		if (demand->can_window && merit > best &&
		    count_load(demand) <= limit * (demand->guides ? 2.5 : 1)) {
			guide = demand;
			best = merit;
		}
		demand->guides = false;
	}
	if (guide) {
		guide->guides = true;
		guide->presence = PRESENT;
	}
	return guide ? count_load(guide) : 0;
}

// Gives the duty, and in `*spent` what counting will then cost.
static double share_counting(struct demand *demands, size_t count, const struct allowance *allowance,
			     double *spent)
{
	// A probe that is windowed already has no exactness to lose, so it ranks as dearer. That also stops
	// flapping.
	scoped(vec) ranking_t ranking = { 0 };
	double fixed = 0;
	for (struct demand *demand = demands; demand < demands + count; demand++) {
		if (demand->presence == REMOVED)
			continue;
		vec_push(&ranking, { count_load(demand) * (demand->presence == WINDOWED ? 3 : 1), demand });
		fixed += demand->can_window ? 0 : count_load(demand);
	}
	vec_sort(&ranking, by_key);
	if (allowance->reserve <= 0)
		fixed = shed_fixed(&ranking, fixed, FIXED_SHARE * allowance->rate);
	double room = fmin(EXACT_SHARE * allowance->rate, FIXED_SHARE * allowance->rate - fixed), exact = 0,
	       windowed = 0;
	double guide = choose_guide(&ranking, GUIDE_SHARE * allowance->rate);
	vec_each (item, &ranking) {
		struct demand *demand = item->demand;
		if (!demand->can_window || demand->guides)
			continue;
		bool not_worth_switching = item->key <= allowance->least_windowed_load;
		bool stays = !item->key ||
			     exact + item->key <= (not_worth_switching
							   ? fmax(FIXED_SHARE * allowance->rate - fixed,
								  EXACT_SHARE * allowance->rate)
							   : room);
		demand->presence = stays ? PRESENT : WINDOWED;
		*(stays ? &exact : &windowed) += count_load(demand);
	}
	double left =
		fmax((1 - TIMING_SHARE) * allowance->rate - allowance->switching - fixed - exact - guide,
		     LEAST_WINDOW_SHARE * allowance->rate);
	double duty = windowed > left ? left / windowed : 1;
	*spent = fixed + exact + guide + duty * windowed + allowance->switching;
	return duty;
}

static double timed_rate(const struct demand *demand, double duty)
{
	return demand->rate * (demand->presence == WINDOWED ? duty : 1);
}

// A stride changes only by two steps or more, so that it does not follow every flutter of the rate.
static void set_stride(struct demand *demand, double calls_a_timing)
{
	double wanted = fmin(fmax(ceil(log2(calls_a_timing)), 1), STRIDE_COUNTED);
	if (!demand->stride || fabs(wanted - demand->stride) >= 2 || wanted == STRIDE_COUNTED)
		demand->stride = (uint8_t)wanted;
}

static double timing_cost_at(const struct allowance *allowance, double rate)
{
	return allowance->timing_cost * timing_cost_factor(rate) + allowance->observer_cost;
}

static double timing_load(const struct allowance *allowance, double rate)
{
	return rate * timing_cost_at(allowance, rate);
}

// Its inverse, for thinned functions.
static double affordable_rate(const struct allowance *allowance, double load)
{
	double rate = ENOUGH_TIMINGS;
	for (int step = 0; step < 3; step++)
		rate = fmin(load / timing_cost_at(allowance, rate), ENOUGH_TIMINGS);
	return rate;
}

static void share_timing(struct demand *demands, size_t count, double duty, double left,
			 const struct allowance *allowance)
{
	scoped(vec) ranking_t ranking = { 0 };
	for (struct demand *demand = demands; demand < demands + count; demand++)
		if (demand->can_time && demand->presence != REMOVED && demand->rate > 0)
			vec_push(&ranking, { timed_rate(demand, duty) * (demand->stride ? 2 : 1), demand });
	vec_sort(&ranking, by_key);
	for (size_t i = 0; i < ranking.count; i++) {
		struct demand *demand = ranking.items[i].demand;
		double rate = timed_rate(demand, duty), fair = left / (double)(ranking.count - i);
		if (timing_load(allowance, ranking.items[i].key) <= fair)
			demand->stride = 0;
		else if (demand->mean_s < TOO_BRIEF * allowance->timing_cost + allowance->observer_cost)
			demand->stride = STRIDE_COUNTED;
		else
			set_stride(demand, rate / affordable_rate(allowance, fair));
		left = fmax(left - timing_load(allowance, ldexp(rate, -demand->stride)), 0);
	}
}

double control_decide(struct demand *demands, size_t count, const struct allowance *allowance)
{
	double load = 0, duty = 1;
	bool all_present = true;
	for (const struct demand *demand = demands; demand < demands + count; demand++) {
		load += demand->presence == REMOVED ? 0 : count_load(demand);
		all_present &= demand->presence != WINDOWED;
	}
	double burst = fmax(allowance->reserve, 0) / BURST_S;
	if (load > (all_present ? allowance->rate + burst : 0.7 * allowance->rate))
		duty = share_counting(demands, count, allowance, &load);
	else
		for (struct demand *demand = demands; demand < demands + count; demand++)
			demand->presence = demand->presence == WINDOWED ? PRESENT : demand->presence;
	// Timing leaves the reserve to counting, unless counting is far from needing it.
	double left = allowance->rate - load + (load < allowance->rate / 4 ? burst / 2 : 0);
	share_timing(demands, count, duty, fmax(0.8 * left, TIMING_SHARE * allowance->rate), allowance);
	return duty;
}
