// The estimator of waits, against a simulated thread.
#include <math.h>

#include "base/random.h"
#include "collect/waits/blocked_time.h"
#include "unit.h"

struct wait {
	double seconds, estimate, variance;
};

// The thread takes these steps in turn; the last is on a core.
enum { STEPS = 4 };

static void collect(struct blocked_time *time)
{
	scoped(vec) wait_shares_t shares = blocked_time_settle(time);
	vec_each (share, &shares) {
		share->wait->estimate += share->certain_s + share->estimated_s;
		share->wait->variance += share->variance;
	}
}

// Looks come more seldom the longer nothing changes, as they do in a recording.
static void simulate(struct wait waits[STEPS], int cycles, uint64_t random)
{
	double cycle_s = 0, calm_since = 0;
	for (int step = 0; step < STEPS; step++)
		cycle_s += waits[step].seconds;
	struct blocked_time time = { 0 };
	for (int look = 1; time.last.time < cycles * cycle_s; look++) {
		double now = time.last.time + fmax(0.002, (time.last.time - calm_since) / 12) *
						      (0.6 + 0.8 * random_unit(&random));
		double cycle = floor(now / cycle_s), into = now - cycle * cycle_s;
		int step = 0;
		for (; step < STEPS - 1 && into >= waits[step].seconds; step++)
			into -= waits[step].seconds;
		bool runs = step == STEPS - 1;
		struct scheduler_clocks clocks = { now, cycle * waits[STEPS - 1].seconds + (runs ? into : 0),
						   .timeslices = (int64_t)cycle * STEPS + step + 1 };
		if (time.current && clocks.timeslices == time.last.timeslices) {
			blocked_time_continue(&time, now);
		} else {
			blocked_time_observe(&time, clocks, runs ? NULL : &waits[step]);
			calm_since = now;
		}
		if (look % 500 == 0)
			collect(&time);
	}
	collect(&time);
}

static void short_waits_after_long_ones_get_their_share(void **state)
{
	enum { CYCLES = 20000 };
	struct wait waits[STEPS] = { { 0.1 }, { 0.001 }, { 0.0003 }, { 0.02 } };
	simulate(waits, CYCLES, 1);
	for (int step = 0; step < STEPS - 1; step++)
		assert_near(waits[step].estimate / (CYCLES * waits[step].seconds), 1, step ? 0.15 : 0.01);
}

static void the_variance_covers_the_error(void **state)
{
	enum { CYCLES = 300, RUNS = 200 };
	int covered = 0;
	for (int run = 0; run < RUNS; run++) {
		struct wait waits[STEPS] = { { 0.008 }, { 0.0005 }, { 0.002 }, { 0.001 } };
		simulate(waits, CYCLES, run);
		covered +=
			fabs(waits[1].estimate - CYCLES * waits[1].seconds) < 1.96 * sqrt(waits[1].variance);
	}
	assert_true(covered >= 0.9 * RUNS);
}

static void one_observation_does_not_get_all_that_was_stolen(void **state)
{
	struct wait wait = { 0 };
	struct blocked_time time = { 0 };
	blocked_time_observe(&time, (struct scheduler_clocks){ 100, 98, 0, 1 }, NULL);
	blocked_time_observe(&time, (struct scheduler_clocks){ 100.002, 98.001, 0, 1 }, &wait);
	blocked_time_observe(&time, (struct scheduler_clocks){ 100.004, 98.002, 0, 2 }, NULL);
	collect(&time);
	assert_true(wait.estimate > 0 && wait.estimate < 0.02);
}

static void a_look_after_the_end_adds_nothing(void **state)
{
	struct wait wait = { 0 };
	struct blocked_time time = { 0 };
	blocked_time_observe(&time, (struct scheduler_clocks){ 0.01, 0, 0, 1 }, &wait);
	blocked_time_continue(&time, 0.1);
	blocked_time_end(&time, 0.05, 0);
	collect(&time);
	assert_near(wait.estimate, 0.05, 1e-9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_waits_after_long_ones_get_their_share),
		cmocka_unit_test(a_look_after_the_end_adds_nothing),
		cmocka_unit_test(the_variance_covers_the_error),
		cmocka_unit_test(one_observation_does_not_get_all_that_was_stolen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
