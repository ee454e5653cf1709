#include "collect/budget.h"

#include <math.h>

#define AIM 0.9      // of the budget: costs come from a model, and the next beat may be a hotter one
#define CAP_AIM 0.7  // of a cap, which is spent mostly before the model has been checked against the program
#define SETTLE_S 0.5 // over which a surplus is spent or a debt repaid
#define RATE_MEMORY_S 0.25

const char *const cost_names[COST_KINDS] = { "probes", "samples", "counters", "sde", "devices", "tare" };

void budget_init(struct budget *budget, double share, double cap)
{
	*budget = (struct budget){ .share = share, .cap = cap, .interval_length = 0.02 };
}

void budget_charge(struct budget *budget, enum cost kind, double seconds)
{
	budget->charged[kind] += seconds;
}

static void halve_history(struct budget *budget)
{
	for (size_t i = 0; i < BUDGET_INTERVALS / 2; i++) {
		const struct cost_interval *second = &budget->history[2 * i + 1];
		struct cost_interval merged = budget->history[2 * i];
		merged.end = second->end;
		for (int kind = 0; kind < COST_KINDS; kind++)
			merged.added[kind] += second->added[kind];
		budget->history[i] = merged;
	}
	budget->interval_count = BUDGET_INTERVALS / 2;
	budget->interval_length *= 2;
}

static struct cost_interval *current_interval(struct budget *budget)
{
	struct cost_interval *last =
		budget->interval_count ? &budget->history[budget->interval_count - 1] : NULL;
	if (last && last->end - last->start < budget->interval_length)
		return last;
	double start = last ? last->end : 0;
	if (budget->interval_count == BUDGET_INTERVALS)
		halve_history(budget);
	budget->history[budget->interval_count] = (struct cost_interval){ .start = start };
	return &budget->history[budget->interval_count++];
}

void budget_close_beat(struct budget *budget, double elapsed, double now)
{
	double span = fmax(elapsed - budget->elapsed, 1e-6), weight = 1 - exp(-span / RATE_MEMORY_S);
	struct cost_interval *interval = current_interval(budget);
	interval->end = now;
	for (int kind = 0; kind < COST_KINDS; kind++) {
		double charged = budget->charged[kind];
		budget->rates[kind] += weight * (charged / span - budget->rates[kind]);
		budget->added += charged;
		interval->added[kind] += charged;
		budget->charged[kind] = 0;
	}
	budget->elapsed = elapsed;
}

bool budget_is_limited(const struct budget *budget)
{
	return isfinite(budget->share) || isfinite(budget->cap);
}

// The budget is a share of the unprofiled time; this is what it aims for of the profiled time.
static double steady_rate(const struct budget *budget)
{
	return AIM * budget->share / (1 + AIM * budget->share);
}

static double share_reserve(const struct budget *budget)
{
	return isfinite(budget->share)
		       ? steady_rate(budget) * budget->elapsed + BUDGET_GRACE_S / 2 - budget->added
		       : INFINITY;
}

double budget_reserve(const struct budget *budget)
{
	return fmin(share_reserve(budget), CAP_AIM * budget->cap - budget->added);
}

double budget_allowance(const struct budget *budget)
{
	// A run's length is unknown, so a cap is spent as if it will last twice as long again: it never runs
	// out.
	double by_cap = (CAP_AIM * budget->cap - budget->added) / (2 * budget->elapsed + 1);
	if (!isfinite(budget->share))
		return fmax(by_cap, 0);
	// Savings are drawn on only so fast, for the sake of threads that start late and have none.
	double drawn = fmin(share_reserve(budget), BUDGET_GRACE_S / 2) / SETTLE_S;
	// Nor is a debt repaid so fast that measuring stops meanwhile.
	return fmax(fmin(fmax(steady_rate(budget) + drawn, steady_rate(budget) / 2), by_cap), 0);
}

double budget_allowance_for(const struct budget *budget, enum cost kind)
{
	double allowance = budget_allowance(budget);
	for (enum cost other = 0; other < COST_KINDS; other++)
		allowance -= other == kind ? 0 : budget->rates[other];
	return fmax(allowance, 0);
}
