// The budget's policies, on made-up programs whose true costs they do not know.
#include "base/median.h"
#include "govern/contention.h"
#include "simulated_program.h"
#include "unit.h"

enum { SEEDS = 8 };

// From 30 million calls a second down to a few hundred.
static double steady(int function, double work_s)
{
	return 3e7 * pow(0.82, function);
}

// Counting all takes 2.5% in a tight loop.
static double seemingly_cheap(int function, double work_s)
{
	return 0.025 * 0.18 * pow(0.82, function) / COUNT_S;
}

// 40 million calls a second, nearly all of three functions.
static double in_lookups(int function, double work_s)
{
	return function < 3 ? 4e7 / 3 : 5000;
}

// Each half second another third of the functions is at work.
static double in_phases(int function, double work_s)
{
	return function % 3 == (int)(2 * work_s) % 3 ? 2 * steady(function, work_s) : 0;
}

// Five phases of three seconds, each with functions of its own.
static double in_long_phases(int function, double work_s)
{
	return function % 5 == (int)(work_s / 3) % 5 ? 2 * steady(function, work_s) : 0;
}

// Calm, but for a fifth of a second in each one. Then another few functions turn hot each time.
static double in_bursts(int function, double work_s)
{
	bool is_hot = fmod(work_s, 1) > 0.8 && function % 20 == (int)work_s % 20 && function < 40;
	return is_hot ? 5e7 : 2000;
}

static double calm(int function, double work_s)
{
	return 10.0 * (function + 1);
}

struct outcome {
	double worst_excess_s; // over the budget
	double worst_error;    // of the overhead that was reported, as a share of the real one
	double count_error;    // the median, of the functions that were windowed
	double counts_covered, overheads_covered;
};

static struct outcome outcome_of(struct program program)
{
	struct outcome outcome = { .worst_excess_s = -INFINITY };
	scoped(mem) struct simulation *run = ecalloc(1, sizeof(*run));
	scoped(vec) VEC(double) errors = { 0 };
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		simulate(run, program, seed);
		double added = run->now - run->done_s;
		struct range said = budget_balance(&run->budget).added;
		outcome.worst_excess_s =
			fmax(outcome.worst_excess_s,
			     added - fmin(program.share * run->done_s + BUDGET_GRACE_S, program.cap));
		outcome.worst_error = fmax(outcome.worst_error, fabs(said.likely / added - 1));
		outcome.overheads_covered +=
			(said.low <= 1.02 * added && added <= 1.02 * said.high) / (double)SEEDS;
		each_function(f, run)
		{
			struct range calls = range_sum(exactly(f->counted), estimate_missed(&f->estimate));
			if (f->estimate.gap_time == 0)
				continue;
			vec_push(&errors, fabs(calls.likely / f->made - 1));
			outcome.counts_covered += calls.low <= f->made && f->made <= calls.high;
		}
	}
	outcome.count_error = errors.count ? median_of(errors.items, errors.count) : NAN;
	outcome.counts_covered /= (double)errors.count;
	return outcome;
}

static void assert_held(struct program program, double overhead_error, double count_error)
{
	struct outcome outcome = outcome_of(program);
	assert_near(fmax(outcome.worst_excess_s, 0), 0, 0);
	assert_near(outcome.worst_error, 0, overhead_error);
	assert_near(outcome.overheads_covered, 1, 0.15);
	assert_near(outcome.count_error, 0, count_error);
	assert_near(outcome.counts_covered, 1, 0.1);
}

static void the_budget_holds_whatever_a_count_costs(void **state)
{
	static const double dearnesses[] = { 0.5, 1, 3, 10 };
	for (size_t i = 0; i < COUNT_OF(dearnesses); i++) {
		assert_held((struct program){ steady, dearnesses[i], 4, 0.05, INFINITY }, 0.2, 0.03);
		assert_held((struct program){ steady, dearnesses[i], 4, 0.01, INFINITY }, 0.25, 0.05);
	}
}

static void counts_that_only_seem_to_fit_are_found_out(void **state)
{
	assert_held((struct program){ seemingly_cheap, 5, 6, 0.05, INFINITY }, 0.25, 0.03);
}

static void so_are_counts_that_a_tight_loop_hides(void **state)
{
	assert_held((struct program){ in_lookups, 16, 6, 0.05, INFINITY, 0.25e-9 }, 0.25, 0.03);
}

static void it_holds_through_phases(void **state)
{
	assert_held((struct program){ in_phases, 1, 6, 0.05, INFINITY }, 0.2, 0.04);
	assert_held((struct program){ in_phases, 10, 6, 0.05, INFINITY }, 0.2, 0.06);
}

static void it_holds_through_bursts(void **state)
{
	assert_held((struct program){ in_bursts, 3, 6, 0.05, INFINITY }, 0.3, 0.2);
}

static void a_cap_is_never_passed(void **state)
{
	static const double dearnesses[] = { 1, 10 };
	for (size_t i = 0; i < COUNT_OF(dearnesses); i++) {
		assert_true(outcome_of((struct program){ steady, dearnesses[i], 20, INFINITY, 0.05 })
				    .worst_excess_s <= 0);
		assert_true(outcome_of((struct program){ in_phases, dearnesses[i], 5, INFINITY, 0.05 })
				    .worst_excess_s <= 0);
	}
}

static void late_phases_get_a_window_under_a_cap(void **state)
{
	struct outcome outcome = outcome_of((struct program){ in_long_phases, 2, 15, INFINITY, 0.05 });
	assert_near(fmax(outcome.worst_excess_s, 0), 0, 0);
	assert_near(outcome.count_error, 0, 0.15);
	assert_near(outcome.counts_covered, 1, 0.1);
}

static void a_phase_without_a_window_is_in_the_interval(void **state)
{
	struct phases phases = { 0 };
	struct phase_sign sign = { 0 };
	phases_end_gap(&phases, true);
	for (int beat = 0; beat < 60; beat++) {
		sign.now = beat / 20 == 1 ? 1000 : 0;
		phases_observe(&phases, &(struct phase_sign *){ &sign }, 1, BEAT_S);
	}
	struct call_estimate estimate = { 0 };
	estimate_begin_gap(&estimate, 0, 0, 0.01);
	estimate_end_gap(&estimate,
			 (struct gap_end){ 3, 0, 0.5, exactly(1), phases_end_gap(&phases, true), 1e6 });
	assert_near(estimate_missed(&estimate).high, 1e6, 1e5);
}

static void a_calm_program_has_every_call_timed(void **state)
{
	scoped(mem) struct simulation *run = ecalloc(1, sizeof(*run));
	simulate(run, (struct program){ calm, 3, 2, 0.05, INFINITY }, 1);
	each_function(f, run) assert_true(f->counted == f->made && f->demand.stride == 0);
}

static void rare_functions_stay_exact_beside_hot_ones(void **state)
{
	scoped(mem) struct simulation *run = ecalloc(1, sizeof(*run));
	simulate(run, (struct program){ steady, 3, 2, 0.05, INFINITY }, 1);
	for (int i = FUNCTIONS * 2 / 3; i < FUNCTIONS; i++)
		assert_true(run->functions[i].counted == run->functions[i].made);
	assert_true(run->functions[0].in_cycle);
}

static void a_storm_of_forks_is_followed_only_as_far_as_it_fits(void **state)
{
	const double lifetime_s = 0.001, following_s = 0.002;
	struct budget budget;
	budget_init(&budget, 0.05, INFINITY);
	int followed = 0, forks = 5000;
	for (int fork = 0; fork < forks; fork++) {
		bool follows = budget_may_follow(&budget, fork * lifetime_s + followed * following_s);
		assert_true(follows || fork >= 5);
		followed += follows;
		budget_charge_threads(&budget, COST_FOLLOWING, exactly(follows * following_s), 1);
	}
	// Most of the budget is left for samples.
	assert_in_range(followed, 15, (BUDGET_GRACE_S + 0.01 * forks * lifetime_s) / following_s);
}

static void delays_add_up_only_where_threads_wait_for_each_other(void **state)
{
	for (int is_coupled = 0; is_coupled < 2; is_coupled++) {
		struct budget budget;
		budget_init(&budget, 0.05, INFINITY);
		budget_close_beat(&budget, 1, (struct concurrency){ 8, is_coupled });
		budget_charge_threads(&budget, COST_SAMPLES, exactly(0.008), 1);
		struct range added = budget_balance(&budget).added;
		assert_near(added.likely, is_coupled ? 0.008 : 0.001, 1e-9);
		assert_near(added.low, 0.001, 1e-9);
		assert_near(added.high, 0.008, 1e-9);
	}
}

static void a_correction_reaches_the_history_too(void **state)
{
	struct budget budget;
	budget_init(&budget, 0.05, INFINITY);
	for (int beat = 1; beat <= 1000; beat++) {
		budget_charge(&budget, COST_PROBES, exactly(beat % 10 ? 0.001 : -0.004));
		budget_close_beat(&budget, beat * BEAT_S, (struct concurrency){ 1 });
	}
	double sum = 0;
	for (size_t i = 0; i < budget.history.count; i++)
		sum += budget.history.intervals[i].added[COST_PROBES];
	assert_near(sum, 0.5, 1e-9);
	assert_near(budget_balance(&budget).added.likely, 0.5, 1e-9);
}

static void tares_own_time_counts_only_where_no_core_is_idle(void **state)
{
	static const struct {
		struct machine_beat beat;
		double lost;
	} cases[] = {
		{ { 1, .program = 1, .own = 0.02, .unused = 0.98 }, 0 },
		{ { 1, .program = 1.98, .own = 0.02, .unused = 0 }, 0.02 },
		{ { 1, .program = 1, .own = 0.02, .unused = 0.98, .waited = 0.01 }, 0.01 },
		{ { 1, .program = 0, .own = 0.02, .unused = 0 }, 0 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct concurrency concurrency;
		assert_near(contention_observe(&(struct contention){ 0 }, cases[i].beat, &concurrency).likely,
			    cases[i].lost, 0.001);
	}
}

static void a_change_of_phase_is_not_taken_for_the_cost_of_probes(void **state)
{
	struct slowdown slowdown = slowdown_for(COUNT_S);
	slowdown_observe(&slowdown, 0.007, 0.004, 400, 0.2);
	slowdown_observe(&slowdown, 0.007, 0.4, 170, 0.1);
	assert_near(slowdown_factor(&slowdown).likely, 1.5, 1);
}

static void one_long_gap_is_no_estimate(void **state)
{
	struct call_estimate estimate = { 0 };
	estimate_begin_gap(&estimate, 0.01, 1e6, 0.01);
	estimate_end_gap(&estimate, (struct gap_end){ 3, NAN, 0, exactly(1) });
	assert_false(estimate_is_usable(&estimate, 3));
	assert_true(estimate_is_usable(&estimate, 30));
}

static double samples_in(double seconds, uint64_t *random)
{
	double count = 0;
	for (int tick = 0; tick < 1000; tick++)
		count += random_unit(random) < seconds;
	return count;
}

static void samples_stand_in_for_calls_that_no_probe_saw(void **state)
{
	uint64_t random = 1;
	int covered = 0, trials = 500;
	for (int trial = 0; trial < trials; trial++) {
		double seen_s = 0.01 + 0.05 * random_unit(&random), unseen_s = 0.03 * random_unit(&random);
		double true_calls = 1e6 * (seen_s + unseen_s * (0.7 + 0.6 * random_unit(&random)));
		struct range calls = estimate_from_samples(exactly(1e6 * seen_s), samples_in(seen_s, &random),
							   samples_in(unseen_s, &random), unseen_s / seen_s);
		covered += calls.low <= true_calls && true_calls <= calls.high;
	}
	assert_in_range(covered, 0.93 * trials, trials);
	assert_true(isnan(estimate_from_samples(exactly(1e6), 1, 30, 30).likely));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_holds_whatever_a_count_costs),
		cmocka_unit_test(counts_that_only_seem_to_fit_are_found_out),
		cmocka_unit_test(so_are_counts_that_a_tight_loop_hides),
		cmocka_unit_test(it_holds_through_phases),
		cmocka_unit_test(it_holds_through_bursts),
		cmocka_unit_test(a_cap_is_never_passed),
		cmocka_unit_test(late_phases_get_a_window_under_a_cap),
		cmocka_unit_test(a_phase_without_a_window_is_in_the_interval),
		cmocka_unit_test(a_calm_program_has_every_call_timed),
		cmocka_unit_test(rare_functions_stay_exact_beside_hot_ones),
		cmocka_unit_test(a_storm_of_forks_is_followed_only_as_far_as_it_fits),
		cmocka_unit_test(delays_add_up_only_where_threads_wait_for_each_other),
		cmocka_unit_test(a_correction_reaches_the_history_too),
		cmocka_unit_test(tares_own_time_counts_only_where_no_core_is_idle),
		cmocka_unit_test(a_change_of_phase_is_not_taken_for_the_cost_of_probes),
		cmocka_unit_test(one_long_gap_is_no_estimate),
		cmocka_unit_test(samples_stand_in_for_calls_that_no_probe_saw),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
