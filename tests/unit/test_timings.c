// From a thread's timed calls to figures for all its calls.
#include <math.h>

#include "collect/probes/timings.h"
#include "unit.h"

// A tick is a nanosecond, and a timing costs 40.
static struct timings timings_of(struct call_tally tally, double calls)
{
	struct timings timings;
	scoped(mem) struct thread_block *block = aligned_alloc(64, sizeof(*block));
	block->has_thinned = tally.weight > tally.timed;
	tally.total = tally.self = tally.sum;
	timings_from_tally(block, &tally, calls, (struct timing_scale){ 1e-9, 40e-9 }, &timings);
	return timings;
}

static void noise_makes_no_total_negative(void **state)
{
	struct timings timings = timings_of(
		(struct call_tally){ .timed = 1000, .weight = 1000, .sum = -300, .greatest = 9 }, 1000);
	assert_true(timings.exact && timings.total == 0);
}

static void a_few_early_calls_give_no_mean(void **state)
{
	struct call_tally tally = { .timed = 1000, .weight = 1000, .sum = 1000000, .greatest = 2000 };
	assert_true(isnan(timings_of(tally, 1e6).mean));
	assert_near(timings_of(tally, 1e4).mean, 1e-6, 1e-12);
}

static void one_slow_call_is_not_scaled_up(void **state)
{
	struct call_tally tally = { .timed = 1000, .weight = 1000, .sum = 5000000, .greatest = 4000000 };
	assert_true(isnan(timings_of(tally, 1e4).total));
	assert_near(timings_of(tally, 1000).total, 5e-3, 1e-9);
}

static void a_total_beyond_the_threads_life_is_withheld(void **state)
{
	struct timings timings = timings_of(
		(struct call_tally){ .timed = 10, .weight = 10, .sum = 1000000, .greatest = 100000 }, 10);
	assert_true(timings_fit(&timings, 0.001));
	assert_false(timings_fit(&timings, 0.0009));
	assert_true(isnan(timings.total) && isnan(timings.mean) && !timings.exact);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(noise_makes_no_total_negative),
		cmocka_unit_test(a_few_early_calls_give_no_mean),
		cmocka_unit_test(one_slow_call_is_not_scaled_up),
		cmocka_unit_test(a_total_beyond_the_threads_life_is_withheld),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
