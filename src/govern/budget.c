#include "govern/budget.h"

#include <math.h>

#include "base/invariant.h"
#include "base/thread.h"

// Choices of policy, none of them a cost.
#define AIM 0.75             // of the budget: the rest is for what a beat finds too late
#define CAP_AIM 0.9          // a cap is booked at the top of the interval, and so needs less
#define CAP_PACE 4           // a cap is spent as if the run will last so many times as long again
#define SOONEST_SETTLE_S 0.5 // over which a surplus is spent or a debt repaid: a quarter of the run so far
#define LATEST_SETTLE_S 4
#define LEAST_ALLOWANCE 0.25 // of the steady one, while a debt is repaid
#define FOLLOWING_SHARE 0.1  // of the budget, once the grace is gone: most short processes never repay it
#define REFINING_SHARE 0.05
#define OWN_SHARE 0.1     // of the allowance, for each of tare's regular chores
#define LONGEST_REST_S 15 // what is lost if tare is killed
#define RATE_MEMORY_S 0.25

const char *const cost_names[COST_KINDS] = { "start",     "following", "probes",  "samples",
					     "counters",  "sde",       "devices", "heap",
					     "arguments", "parallel",  "tare" };

void budget_init(struct budget *budget, double share, double cap)
{
	*budget = (struct budget){ .share = share,
				   .cap = cap,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .balance.concurrency.busy = 1,
				   .history.length = 0.02 };
}

static void book(struct budget *budget, enum cost kind, struct range seconds)
{
	INVARIANT(kind < COST_KINDS);
	struct balance *balance = &budget->balance;
	seconds.likely = fmax(seconds.likely, -balance->spent[kind]);
	balance->added = range_sum(balance->added, seconds);
	double kept = seconds.likely < 0 ? 1 + seconds.likely / balance->spent[kind] : 1;
	balance->spent[kind] += seconds.likely;
	budget->unfiled[kind] = kept * budget->unfiled[kind] + fmax(seconds.likely, 0);
	for (size_t i = 0; kept < 1 && i < budget->history.count; i++)
		budget->history.intervals[i].added[kind] *= kept;
}

void budget_charge(struct budget *budget, enum cost kind, struct range seconds)
{
	LOCKED(&budget->lock);
	book(budget, kind, seconds);
}

// Threads that run apart lose their time side by side. Those that wait for each other add it up.
void budget_charge_threads(struct budget *budget, enum cost kind, struct range seconds, int threads)
{
	LOCKED(&budget->lock);
	struct concurrency concurrency = budget->balance.concurrency;
	double apart = fmin(threads / concurrency.busy, 1), together = threads > 0;
	book(budget, kind,
	     (struct range){ seconds.likely * (concurrency.is_coupled ? together : apart),
			     seconds.low * apart, seconds.high * together });
}

static void halve(struct cost_history *history)
{
	for (size_t i = 0; i < BUDGET_INTERVALS / 2; i++) {
		const struct cost_interval *second = &history->intervals[2 * i + 1];
		struct cost_interval merged = history->intervals[2 * i];
		merged.end = second->end;
		for (int kind = 0; kind < COST_KINDS; kind++)
			merged.added[kind] += second->added[kind];
		history->intervals[i] = merged;
	}
	history->count = BUDGET_INTERVALS / 2;
	history->length *= 2;
}

static struct cost_interval *current_interval(struct cost_history *history)
{
	struct cost_interval *last = history->count ? &history->intervals[history->count - 1] : NULL;
	if (last && last->end - last->start < history->length)
		return last;
	double start = last ? last->end : 0;
	if (history->count == BUDGET_INTERVALS)
		halve(history);
	history->intervals[history->count] = (struct cost_interval){ .start = start };
	return &history->intervals[history->count++];
}

void budget_close_beat(struct budget *budget, double now, struct concurrency concurrency)
{
	INVARIANT(concurrency.busy >= 1);
	LOCKED(&budget->lock);
	double span = fmax(now - budget->filed_until, 1e-6), weight = 1 - exp(-span / RATE_MEMORY_S);
	struct cost_interval *interval = current_interval(&budget->history);
	interval->end = budget->filed_until = now;
	for (int kind = 0; kind < COST_KINDS; kind++) {
		budget->balance.rates[kind] +=
			weight * (budget->unfiled[kind] / span - budget->balance.rates[kind]);
		interval->added[kind] += budget->unfiled[kind];
		budget->unfiled[kind] = 0;
	}
	budget->balance.concurrency = concurrency;
}

struct balance budget_balance(struct budget *budget)
{
	LOCKED(&budget->lock);
	return budget->balance;
}

void budget_history(struct budget *budget, struct cost_history *history)
{
	LOCKED(&budget->lock);
	*history = budget->history;
}

bool budget_is_limited(const struct budget *budget)
{
	return isfinite(budget->share) || isfinite(budget->cap);
}

// The budget is a share of the time alone; this is what it aims for of the time under tare.
static double steady_rate(const struct budget *budget)
{
	return AIM * budget->share / (1 + AIM * budget->share);
}

static double share_reserve(const struct budget *budget, const struct balance *balance, double now)
{
	double preparing = balance->spent[COST_START] + balance->spent[COST_FOLLOWING];
	double excused = budget->follows_all ? preparing : 0;
	return isfinite(budget->share)
		       ? steady_rate(budget) * now + BUDGET_GRACE_S + excused - balance->added.likely
		       : INFINITY;
}

// A cap must hold even if every doubt goes the wrong way.
static double cap_reserve(const struct budget *budget, const struct balance *balance)
{
	return CAP_AIM * budget->cap - fmax(balance->added.high, balance->added.likely);
}

bool budget_is_spent(struct budget *budget)
{
	struct balance balance = budget_balance(budget);
	return cap_reserve(budget, &balance) <= 0;
}

double budget_reserve(struct budget *budget, double now)
{
	struct balance balance = budget_balance(budget);
	return fmin(share_reserve(budget, &balance, now), cap_reserve(budget, &balance));
}

// Savings beyond the grace would be borne by a young thread alone. A cap's are for the rest of the run.
double budget_burst(struct budget *budget, double now)
{
	return isfinite(budget->cap) ? 0 : fmin(budget_reserve(budget, now), BUDGET_GRACE_S) / 2;
}

struct range budget_price(const struct budget *budget, struct range cost)
{
	return (struct range){ isfinite(budget->cap) ? cost.high : cost.likely, cost.low, cost.high };
}

double budget_allowance(struct budget *budget, double now)
{
	struct balance balance = budget_balance(budget);
	// A run's length is unknown, so a cap must never run out.
	double by_cap = fmax(cap_reserve(budget, &balance), 0) / (CAP_PACE * (now + 1));
	if (!isfinite(budget->share))
		return by_cap;
	// Savings are for costs that come at once. Drawn on faster, they would hurt threads that start late.
	double steady = steady_rate(budget);
	double settle_s = fmin(fmax(now / 4, SOONEST_SETTLE_S), LATEST_SETTLE_S);
	double drawn =
		fmin((share_reserve(budget, &balance, now) - BUDGET_GRACE_S / 4) / settle_s, steady / 8);
	return fmin(fmax(steady + drawn, LEAST_ALLOWANCE * steady), by_cap);
}

double budget_allowance_for(struct budget *budget, enum cost kind, double now)
{
	struct balance balance = budget_balance(budget);
	double allowance = budget_allowance(budget, now);
	// What came at once has gone from the reserve already.
	for (enum cost other = COST_PROBES; other < COST_KINDS; other++)
		allowance -= other == kind ? 0 : balance.rates[other];
	return fmax(allowance, 0);
}

double budget_rest_after(struct budget *budget, double own_cpu_s, double now)
{
	struct concurrency concurrency = budget_balance(budget).concurrency;
	double delay = own_cpu_s * concurrency.saturation / (concurrency.is_coupled ? 1 : concurrency.busy);
	return delay > 0 ? fmin(delay / (OWN_SHARE * budget_allowance(budget, now)),
				fmin(now / 2, LONGEST_REST_S))
			 : 0;
}

bool budget_may_refine(struct budget *budget, double now, double spent)
{
	if (budget->follows_all && !isfinite(budget->cap) && budget_reserve(budget, now) > 0)
		return true;
	double share = isfinite(budget->share) ? budget->share * now : budget->cap;
	return spent < fmin(BUDGET_GRACE_S / 4 + REFINING_SHARE * share, budget->cap / 32);
}

bool budget_may_follow(struct budget *budget, double now)
{
	struct balance balance = budget_balance(budget);
	if (budget->follows_all)
		return true;
	double limit =
		isfinite(budget->share) ? BUDGET_GRACE_S + FOLLOWING_SHARE * budget->share * now : INFINITY;
	return budget_reserve(budget, now) > 0 &&
	       balance.spent[COST_START] + balance.spent[COST_FOLLOWING] < fmin(limit, budget->cap / 2);
}
