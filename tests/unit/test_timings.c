// From a thread's timed calls to figures for all its calls.
#include "collect/probes/timings.h"
#include "unit.h"

static void a_time_below_the_clocks_noise_is_zero_not_unknown(void **state)
{
	const struct timing_scale scale = { .seconds_per_tick = 1e-9, .shortest_mean = 1e-7 };
	struct call_tally tally = {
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
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		a_time_below_the_clocks_noise_is_zero_not_unknown) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
