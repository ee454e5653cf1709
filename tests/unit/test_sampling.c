#include <math.h>

#include "base/random.h"
#include "collect/counters/events.h"
#include "collect/counters/pmu.h"
#include "collect/counters/tree_count.h"
#include "collect/samples/spread.h"
#include "collect/timeline.h"
#include "govern/sample_rates.h"
#include "unit.h"
#include "unwind/roles.h"
#include "unwind/spans.h"

static void spans_agree_with_painting_each_address(void **state)
{
	enum { SIZE = 200 };
	uint64_t painted[SIZE] = { 0 }, random = 1;
	scoped(vec) spans_t spans = { 0 };
	for (uint64_t colour = 1; colour < 2000; colour++) {
		uint64_t start = random_next(&random) % (SIZE - 30), end = start + random_next(&random) % 30;
		spans_cover(&spans, (struct span){ start, end, colour });
		for (uint64_t at = start; at < end; at++)
			painted[at] = colour;
		for (uint64_t at = 0; at < SIZE; at++) {
			const struct span *span = spans_find(&spans, at);
			assert_int_equal(span ? span->origin : 0, painted[at]);
		}
	}
}

static const struct sampling_costs costs = {
	20e-6, { .attached_s = 0.1e-6, .timer_s = 0.5e-6, .alarm_s = 4e-6, .tick_s = 0.004 }
};

static double cost_of(const struct sample_rates *rates, double timeslice_hz)
{
	double period_s = rates->period_s[rates->current];
	return costs.timeslice.attached_s * timeslice_hz +
	       rates->duty * (costs.sample_s / period_s +
			      cold_timeslice_cost(&costs.timeslice, period_s) * timeslice_hz);
}

static void the_rate_keeps_to_its_allowance_and_recovers(void **state)
{
	const double allowances[] = { 0.05, 0.025, 0.005, 0.003 }, timeslice_rates[] = { 100, 5000, 20000 };
	for (size_t a = 0; a < COUNT_OF(allowances); a++) {
		struct sample_rates rates = sample_rates_within(allowances[a], costs.sample_s, MOST_RATES);
		assert_near(1 / rates.period_s[0], fmin(FASTEST_HZ, 0.85 * allowances[a] / costs.sample_s),
			    0.01);
		for (size_t t = 0; t < COUNT_OF(timeslice_rates); t++) {
			sample_rates_steer(&rates, &costs, allowances[a],
					   (struct timeslices){ timeslice_rates[t], timeslice_rates[t] },
					   0.025);
			assert_true(cost_of(&rates, timeslice_rates[t]) <= allowances[a] * 1.0001);
			assert_true(rates.duty > 0);
		}
		sample_rates_steer(&rates, &costs, allowances[a], (struct timeslices){ 0 }, 1);
		assert_int_equal(rates.current, 0);
		assert_near(rates.duty, 1, 0);
	}
}

static void the_rate_does_not_climb_back_at_once(void **state)
{
	struct sample_rates rates = sample_rates_within(0.025, costs.sample_s, 2);
	sample_rates_steer(&rates, &costs, 0.025, (struct timeslices){ 5000, 5000 }, 0.025);
	sample_rates_steer(&rates, &costs, 0.025, (struct timeslices){ 0 }, 0.025);
	assert_int_equal(rates.current, 1);
}

static void what_no_rate_saves_does_not_end_sampling(void **state)
{
	struct sample_rates rates = sample_rates_within(0.025, costs.sample_s, MOST_RATES);
	sample_rates_steer(&rates, &costs, 0.025, (struct timeslices){ .all = 1e6 }, 0.025);
	assert_int_equal(rates.current, 2);
	assert_near(rates.duty, 1, 0);
}

static void letting_go_saves_what_no_rate_does(void **state)
{
	struct sampling_costs free_to_go = costs;
	free_to_go.can_let_go = true;
	struct sample_rates rates = sample_rates_within(0.025, costs.sample_s, MOST_RATES);
	sample_rates_steer(&rates, &free_to_go, 0.025, (struct timeslices){ 1e4, 1e4 }, 0.025);
	assert_false(rates.lets_go);
	sample_rates_steer(&rates, &free_to_go, 0.025, (struct timeslices){ .all = 5e5 }, 0.025);
	assert_true(rates.lets_go);
	double running = 5e5 * (0.1e-6 + 0.5e-6 + 4e-6) + costs.sample_s / rates.burst_period_s;
	assert_near(rates.duty * running, 0.025 - 0.15 * 0.05, 1e-9);
}

static void bursts_buy_more_samples_than_the_fastest_rate_would(void **state)
{
	struct sampling_costs server = {
		20e-6, { 1e-6, 0.5e-6, 5e-6, 0.004 }, .hold_s = 0.002, .can_let_go = true
	};
	struct sample_rates rates = sample_rates_within(0.02, server.sample_s, MOST_RATES);
	sample_rates_steer(&rates, &server, 0.02, (struct timeslices){ 2e4, 2e4 }, 10);
	double holding = 2e4 * 6.5e-6 + server.hold_s / rates.window_s;
	assert_near(rates.duty * (holding + server.sample_s / rates.burst_period_s), 0.02 - 0.15 * 0.02,
		    1e-9);
	double by_rate = 0.017 / (holding + server.sample_s / rates.period_s[0]) / rates.period_s[0];
	assert_true(rates.duty / rates.burst_period_s > 3 * by_rate);
}

// Function 1 has a tenth of the time: of each burst, or all of a tenth of the bursts.
static double relative_error_by_bursts(bool is_phased, uint64_t *random)
{
	enum { BURSTS = 200, SAMPLES = 100 };
	scoped(spread) struct spread spread = { 0 };
	for (int burst = 0; burst < BURSTS; burst++) {
		spread.is_in_burst = true;
		double phase = random_unit(random);
		for (int sample = 0; sample < SAMPLES; sample++)
			spread_add(&spread, (is_phased ? phase : random_unit(random)) < 0.1 ? 1 : 2,
				   SELF_TIME, 1);
		spread_end_burst(&spread);
	}
	return sqrt(map_find(&spread.variances, 2 + SELF_TIME)->real) / (0.1 * BURSTS * SAMPLES);
}

static void bursts_of_a_phased_program_count_as_single_samples(void **state)
{
	uint64_t random = 7;
	assert_near(relative_error_by_bursts(false, &random) / sqrt(0.9 / 2000), 1, 0.2);
	assert_near(relative_error_by_bursts(true, &random) / sqrt(0.9 / 20), 1, 0.25);
}

static void a_burst_that_saw_little_leaves_its_time_to_the_next(void **state)
{
	struct spread spread = { 0 };
	double weighed_s = 0;
	for (int burst = 0; burst < 20; burst++) {
		double watched_s = burst == 10 ? 0.001 : 0.02;
		spread.unwatched_s += 1;
		double scale = spread_weigh_burst(&spread, watched_s);
		assert_true(scale < 100);
		weighed_s += scale * watched_s;
	}
	assert_near(weighed_s, 20, 1e-9);
}

static void a_duty_cycle_weighs_all_time_alike_however_long_its_spans(void **state)
{
	struct duty_cycle cycle = { 0 };
	uint64_t random = 1;
	double elapsed = 0, weighed = 0, span = 0;
	while (elapsed < 100) {
		duty_cycle_pass(&cycle, span, cycle.is_on);
		double scale = duty_cycle_decide(&cycle, 0.05, 0.02, random_unit(&random));
		span = (scale > 0 ? 0.02 : 0.2) * random_unit(&random);
		elapsed += span;
		weighed += scale * span;
	}
	assert_near(weighed / elapsed, 1, 0.01);
}

static void a_timer_costs_less_the_less_often_it_beats_the_tick(void **state)
{
	enum { TRIALS = 100000 };
	uint64_t random = 1;
	const double periods[] = { 0.001, 0.004, 0.02 };
	for (size_t p = 0; p < COUNT_OF(periods); p++) {
		double alarms = 0;
		for (int i = 0; i < TRIALS; i++)
			alarms += periods[p] * random_unit(&random) <
				  costs.timeslice.tick_s * random_unit(&random);
		assert_near(1e6 * cold_timeslice_cost(&costs.timeslice, periods[p]),
			    0.5 + 4 * alarms / TRIALS, 0.03);
	}
}

static void a_long_timeline_is_bounded_and_fair(void **state)
{
	enum { SAMPLES = 400000, THREADS = 2 };
	scoped(timeline) struct timeline timeline = { 0 };
	for (int i = 1; i <= SAMPLES; i++)
		for (int thread = 1; thread <= THREADS; thread++)
			timeline_add(&timeline, thread, i % 4 ? 1 + i % 2 : 3, i * 1e-3, 1e-3);
	assert_in_range(timeline.slices.count, SLICES_PER_THREAD / 2, THREADS * SLICES_PER_THREAD);
	double by_stack[4] = { 0 }, reached[THREADS + 1] = { 0 };
	vec_each (slice, &timeline.slices) {
		assert_near(slice->start, reached[slice->thread], 1e-6);
		reached[slice->thread] = slice->end;
		by_stack[slice->stack] += slice->cpu_s / (THREADS * SAMPLES * 1e-3);
	}
	assert_near(by_stack[1] + by_stack[2] + by_stack[3], 1, 1e-6);
	assert_near(by_stack[2], 0.5, 0.03);
	assert_near(by_stack[3], 0.25, 0.03);
}

static void a_pause_stays_a_gap_in_the_timeline(void **state)
{
	scoped(timeline) struct timeline timeline = { 0 };
	const double times[] = { 0.001, 0.002, 0.5 };
	for (size_t i = 0; i < COUNT_OF(times); i++)
		timeline_add(&timeline, 1, 1, times[i], 0.001);
	assert_int_equal(timeline.slices.count, 2);
	assert_near(timeline.slices.items[1].start, 0.499, 1e-9);
}

static void only_a_runtime_waits(void **state)
{
	assert_int_equal(role_of("libgomp.so.1", "GOMP_barrier"), ROLE_WAITING);
	assert_int_equal(role_of("app", "gomp_team_barrier_wait_end"), ROLE_WAITING);
	assert_int_equal(role_of("libopen-pal.so.40", "opal_progress"), ROLE_WAITING);
	assert_int_equal(role_of("libmpi.so.40", "PMPI_Send"), ROLE_RUNTIME);
	assert_int_equal(role_of("libc.so.6", "__memmove_avx_unaligned_erms"), ROLE_COPYING);
	assert_int_equal(role_of("libc.so.6", "waitpid"), ROLE_SYSTEM);
	assert_int_equal(role_of("app", "wait_for_progress"), ROLE_PROGRAM);
}

static void multiplexed_parts_are_scaled(void **state)
{
	// Running for a second in all, but counted for only a quarter.
	struct reading joined = tree_count_join((struct reading){ 30, 1000000000, 250000000 });
	assert_near(reading_value(&joined), 120, 0);
	assert_false(reading_is_exact(&joined));
	joined = tree_count_join((struct reading){ 30, 1000000000, 999000000 });
	assert_near(reading_value(&joined), 30, 0);
	assert_true(reading_is_exact(&joined));
	joined = tree_count_join((struct reading){ 0, 1000000000, 0 });
	assert_true(isnan(reading_value(&joined)));
}

static void names_give_the_kernels_numbers(void **state)
{
	static const struct {
		const char *name;
		uint64_t type, config;
	} cases[] = {
		{ "PAPI_TOT_INS", PERF_TYPE_HARDWARE, 1 },
		{ "PAPI_TOT_CYC", PERF_TYPE_HARDWARE, 0 },
		{ "PAPI_BR_MSP", PERF_TYPE_HARDWARE, 5 },
		{ "PAPI_L1_DCM", PERF_TYPE_HW_CACHE, 0x10000 },
		{ "LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102 },
		{ "r1a8:u", PERF_TYPE_RAW, 0x1a8 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct event event;
		assert_succeeds(event_find(cases[i].name, &event));
		assert_int_equal(event.attr.type, cases[i].type);
		assert_int_equal(event.attr.config, cases[i].config);
	}
	struct perf_event_attr attr = { 0 };
	assert_true(pmu_place_field("config:0-7,32-35", 0x18e, &attr));
	assert_int_equal(attr.config, 0x10000008e);
	assert_false(pmu_place_field("config:8-15", 0x100, &attr));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_agree_with_painting_each_address),
		cmocka_unit_test(the_rate_keeps_to_its_allowance_and_recovers),
		cmocka_unit_test(the_rate_does_not_climb_back_at_once),
		cmocka_unit_test(what_no_rate_saves_does_not_end_sampling),
		cmocka_unit_test(letting_go_saves_what_no_rate_does),
		cmocka_unit_test(bursts_buy_more_samples_than_the_fastest_rate_would),
		cmocka_unit_test(bursts_of_a_phased_program_count_as_single_samples),
		cmocka_unit_test(a_burst_that_saw_little_leaves_its_time_to_the_next),
		cmocka_unit_test(a_duty_cycle_weighs_all_time_alike_however_long_its_spans),
		cmocka_unit_test(a_timer_costs_less_the_less_often_it_beats_the_tick),
		cmocka_unit_test(a_long_timeline_is_bounded_and_fair),
		cmocka_unit_test(a_pause_stays_a_gap_in_the_timeline),
		cmocka_unit_test(only_a_runtime_waits),
		cmocka_unit_test(multiplexed_parts_are_scaled),
		cmocka_unit_test(names_give_the_kernels_numbers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
