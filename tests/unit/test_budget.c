// The policies of the probes, run on made-up programs.
#include <math.h>

#include "base/random.h"
#include "collect/budget.h"
#include "collect/probes/control.h"
#include "collect/probes/costs.h"
#include "collect/probes/estimate.h"
#include "collect/probes/pace.h"
#include "collect/probes/phases.h"
#include "collect/probes/timings.h"
#include "unit.h"
#include "wire/agent.h"

#define COUNT_S 4e-9
#define TIMING_S 60e-9

enum { FUNCTIONS = 200 };

// From 20 million calls a second down to a few.
static void make_demands(struct demand *demands)
{
	for (int i = 0; i < FUNCTIONS; i++)
		demands[i] = (struct demand){ .rate = 2e7 * pow(0.92, i),
					      .count_cost = COUNT_S,
					      .mean_s = NAN,
					      .can_time = true,
					      .can_window = true,
					      .can_remove = true };
}

static double load_of(const struct demand *demands, double duty)
{
	double load = 0;
	for (const struct demand *demand = demands; demand < demands + FUNCTIONS; demand++) {
		double present = demand->presence == PRESENT ? 1 : demand->presence == WINDOWED ? duty : 0;
		double timed = ldexp(present * demand->rate, -demand->stride);
		load += present * demand->rate * COUNT_S + timed * TIMING_S * timing_cost_factor(timed);
	}
	return load;
}

static void the_allowance_is_used_and_not_exceeded(void **state)
{
	static const double rates[] = { 0.01, 0.05, 0.2 };
	for (size_t i = 0; i < COUNT_OF(rates); i++) {
		struct demand demands[FUNCTIONS];
		make_demands(demands);
		double duty = control_decide(
			demands, FUNCTIONS, &(struct allowance){ .rate = rates[i], .timing_cost = TIMING_S });
		assert_near(load_of(demands, duty), 0.9 * rates[i], 0.11 * rates[i]);
		assert_int_equal(demands[0].presence, WINDOWED);
		int guide = 1;
		while (demands[guide].presence == WINDOWED)
			guide++;
		assert_true(demands[guide].guides && demands[guide + 1].presence == WINDOWED);
		assert_int_equal(demands[FUNCTIONS - 1].presence, PRESENT);
		assert_int_equal(demands[FUNCTIONS - 1].stride, 0);
	}
}

static void counts_stay_exact_before_anything_is_timed(void **state)
{
	struct demand demands[FUNCTIONS];
	make_demands(demands);
	demands[0].mean_s = 2e-9;
	control_decide(demands, FUNCTIONS, &(struct allowance){ .rate = 1.1, .timing_cost = TIMING_S });
	for (int i = 0; i < FUNCTIONS; i++)
		assert_int_equal(demands[i].presence, PRESENT);
	assert_int_equal(demands[0].stride, STRIDE_COUNTED);
	assert_in_range(demands[10].stride, 1, STRIDE_COUNTED - 1);
}

static void probes_come_back_when_there_is_room(void **state)
{
	struct demand demands[FUNCTIONS];
	make_demands(demands);
	const struct allowance allowance = { .rate = 0.05, .timing_cost = TIMING_S };
	control_decide(demands, FUNCTIONS, &allowance);
	for (int i = 0; i < FUNCTIONS; i++)
		demands[i].rate = 10;
	control_decide(demands, FUNCTIONS, &allowance);
	assert_int_equal(demands[0].presence, PRESENT);
	assert_int_equal(demands[0].stride, 0);
}

static void a_probe_without_a_window_site_goes_only_when_it_must(void **state)
{
	struct demand hot = { .rate = 5e7, .count_cost = COUNT_S, .can_remove = true };
	control_decide(&hot, 1,
		       &(struct allowance){ .rate = 0.05, .reserve = 0.001, .timing_cost = TIMING_S });
	assert_int_equal(hot.presence, PRESENT);
	control_decide(&hot, 1, &(struct allowance){ .rate = 0.05, .timing_cost = TIMING_S });
	assert_int_equal(hot.presence, REMOVED);
}

// Spends `greed` times what it is allowed, for a minute.
static void spend(struct budget *budget, double greed)
{
	for (int beat = 1; beat <= 1200; beat++) {
		budget_charge(budget, COST_PROBES, greed * 0.05 * budget_allowance(budget));
		budget_close_beat(budget, beat * 0.05, beat * 0.05);
	}
}

static void the_ledger_holds_a_share_and_a_cap(void **state)
{
	struct budget budget;
	budget_init(&budget, 0.05, INFINITY);
	spend(&budget, 1.5);
	assert_near(budget.added / (60 - budget.added), 0.047, 0.003);
	double in_history = 0;
	for (size_t i = 0; i < budget.interval_count; i++)
		in_history += budget.history[i].added[COST_PROBES];
	assert_near(in_history, budget.added, 1e-9);

	budget_init(&budget, INFINITY, 0.2);
	spend(&budget, 1.5);
	assert_near(budget.added, 0.135, 0.025);
	assert_true(budget_allowance(&budget) > 0);
}

static void intervals_cover_the_true_count(void **state)
{
	enum { TRIALS = 400, WINDOWS = 100 };
	uint64_t seed = 7;
	int covered = 0;
	double error = 0;
	for (int trial = 0; trial < TRIALS; trial++) {
		// The rate steps from one level to another, and each window sees it with noise.
		double step_at = 1 + 3 * random_unit(&seed), time = 0, seen = 1e6;
		struct call_estimate estimate = { 0 };
		for (int i = 0; i < WINDOWS; i++) {
			estimate_begin_gap(&estimate, time, seen, 0.002);
			time += 0.05 * (0.5 + random_unit(&seed));
			seen = (time < step_at ? 1e6 : 2e5) * (0.6 + 0.8 * random_unit(&seed));
			estimate_end_gap(&estimate,
					 (struct gap_end){ time, seen, .pace = 1, .phase_change = NAN });
		}
		double truth = 1e6 * step_at + 2e5 * (time - step_at);
		covered += fabs(estimate.missed - truth) <= estimate_margin(&estimate);
		error += (estimate.missed / truth - 1) / TRIALS;
		assert_true(estimate_margin(&estimate) < 0.2 * truth && estimate_is_usable(&estimate, time));
	}
	assert_true(covered >= 0.95 * TRIALS);
	assert_near(error, 0, 0.01);
}

static void one_long_gap_is_no_estimate(void **state)
{
	struct call_estimate estimate = { 0 };
	estimate_begin_gap(&estimate, 0.01, 1e6, 0.01);
	estimate_end_gap(&estimate, (struct gap_end){ 5, NAN, .pace = 1, .phase_change = NAN });
	assert_false(estimate_is_usable(&estimate, 5));
}

#define WINDOW_S 0.002

static double speed_told_by(struct bystander each)
{
	return window_speed((struct bystander[]){ each, each, each, { 1, 1e6, 1 } }, 4, WINDOW_S);
}

static void the_pace_corrects_the_calibration(void **state)
{
	struct pace_model model = { 0 };
	const struct window_load load = { .counting = 0.1 };
	assert_near(pace_of(&model, load), 1 / 0.9, 1e-9);
	for (int window = 0; window < 1000; window++)
		pace_observe(&model, load, speed_told_by((struct bystander){ 8.5e4, 1e5, 8.5e4 }));
	assert_near(pace_cost_correction(&model), 1.5, 0.05);
	assert_near(pace_of(&model, load), 1 / 0.85, 1e-3);
	assert_true(isnan(speed_told_by((struct bystander){ 9e5, 1e5, 9e5 })));
}

// They are called in bursts of three, and a window holds one burst or two.
static void coarse_bystanders_do_not_bias_the_pace(void **state)
{
	enum { WINDOWS = 4000 };
	struct pace_model model = { 0 };
	const struct window_load load = { .counting = 0.2 };
	const double burst = 3 / WINDOW_S, gap = 1.5 * burst / 0.8;
	uint64_t seed = 3;
	double before = burst, mean_pace = 0;
	for (int window = 0; window < WINDOWS; window++) {
		double after = random_unit(&seed) < 0.5 ? burst : 2 * burst;
		pace_observe(&model, load, speed_told_by((struct bystander){ before, gap, after }));
		mean_pace += pace_of(&model, load) / WINDOWS;
		before = after;
	}
	assert_near(mean_pace * 0.8, 1, 0.025);
}

// Windows fall on busy and on slack moments by turns. Gives the last pace.
static double pace_with_guide(double busy_guide, double slack_guide)
{
	struct pace_model model = { 0 };
	double pace = NAN;
	for (int window = 0; window < 10; window++) {
		struct bystander guide = { window % 2 ? busy_guide : slack_guide, 1e6,
					   window % 2 ? slack_guide : busy_guide };
		struct window_load load = { .counting = window % 2 ? 0.1 : 0.2 };
		pace = pace_by_guide(&model, load, (struct bystander[]){ { 9e4, 6e4, 9e4 }, guide }, 2,
				     WINDOW_S);
	}
	return pace;
}

static void a_guide_is_followed_only_while_it_is_in_step(void **state)
{
	assert_near(pace_with_guide(1e6, 5e5), 1e6 / 7.5e5, 1e-9);
	assert_true(isnan(pace_with_guide(5e5, 1e6)));
}

// Ten of fifty functions change their rate.
static void beat(struct phase_watch *watch, double now, double before, double after)
{
	for (int i = 0; i < 50; i++)
		phases_compare(watch, i < 10 ? before : 1e4, i < 10 ? after : 1e4, 0.1);
	phases_end_beat(watch, now, 0.1);
}

static void a_change_of_phase_is_placed_within_its_gap(void **state)
{
	struct phase_watch watch = { 0 };
	beat(&watch, 1.15, 1e4, 2e4);
	beat(&watch, 1.25, 0, 1e3);
	beat(&watch, 1.35, 1e3, 1e4);
	struct call_estimate estimate = { 0 };
	estimate_begin_gap(&estimate, 1, 1e6, WINDOW_S);
	estimate_end_gap(&estimate,
			 (struct gap_end){ 2, 1e3, .pace = 1, .phase_change = phases_take_change(&watch) });
	assert_near(estimate.missed, 0.2 * 1e6 + 0.8 * 1e3, 1e-3);

	beat(&watch, 2.1, 0, 100);
	assert_true(isnan(phases_take_change(&watch)));
	// A program that works in bursts has no one moment of change.
	for (int i = 0; i < 4; i++)
		beat(&watch, 3 + 0.1 * i, i % 2 ? 1e4 : 0, i % 2 ? 0 : 1e4);
	assert_true(isnan(phases_take_change(&watch)));
}

static void a_time_below_the_clocks_noise_is_zero_not_unknown(void **state)
{
	const struct timing_scale scale = { .seconds_per_tick = 1e-9, .shortest_mean = 1e-7 };
	struct tally tally = {
		.timed = 1000, .weight = 1000, .total = -300, .self = -300, .sum = -300, .greatest = 9
	};
	struct timings timings;
	scoped(mem) struct thread_block *block = aligned_alloc(64, sizeof(*block));
	block->has_thinned = 0;
	timings_from_tally(block, &tally, 1000, scale, &timings);
	assert_true(timings.exact && timings.total == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_allowance_is_used_and_not_exceeded),
		cmocka_unit_test(counts_stay_exact_before_anything_is_timed),
		cmocka_unit_test(probes_come_back_when_there_is_room),
		cmocka_unit_test(a_probe_without_a_window_site_goes_only_when_it_must),
		cmocka_unit_test(the_ledger_holds_a_share_and_a_cap),
		cmocka_unit_test(intervals_cover_the_true_count),
		cmocka_unit_test(one_long_gap_is_no_estimate),
		cmocka_unit_test(a_time_below_the_clocks_noise_is_zero_not_unknown),
		cmocka_unit_test(the_pace_corrects_the_calibration),
		cmocka_unit_test(coarse_bystanders_do_not_bias_the_pace),
		cmocka_unit_test(a_guide_is_followed_only_while_it_is_in_step),
		cmocka_unit_test(a_change_of_phase_is_placed_within_its_gap),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
