// Measuring what counts cost where no probe can stay in.
#include "collect/probes/pilot.h"
#include "govern/slowdown.h"
#include "unit.h"

#define COUNT_S 0.3e-9

struct trial {
	double rates[3];
	double reference_calls, periods;
	bool has_changed; // in the first window
};

// The index of the pilot after two full windows, or -1.
static int pilot_of(struct trial trial)
{
	struct probe_state states[3], *members[3];
	for (int i = 0; i < 3; i++) {
		states[i] = (struct probe_state){ .demand = { trial.rates[i], .is_windowed = true },
						  .estimate.in_gap = true };
		members[i] = &states[i];
	}
	struct piloting piloting = { 0 };
	double periods = trial.periods ?: 100;
	for (int window = 0; window < 2; window++) {
		assert_null(pilot_choose(&piloting, members, 3, periods));
		pilot_note_window(&piloting, trial.reference_calls, trial.has_changed && !window);
	}
	const struct probe_state *pilot = pilot_choose(&piloting, members, 3, periods);
	assert_null(pilot_choose(&piloting, members, 3, periods));
	return pilot ? (int)(pilot - states) : -1;
}

static void the_pilot_has_the_fewest_calls_that_can_be_measured(void **state)
{
	assert_int_equal(pilot_of((struct trial){ { 5e7, 2e7, 100 } }), 1);
}

static void there_is_none_where_it_would_tell_nothing_new(void **state)
{
	assert_int_equal(pilot_of((struct trial){ { 5e7, 2e7, 3e7 }, .reference_calls = 20 }), -1);
	assert_int_equal(pilot_of((struct trial){ { 5e7, 100, 100 } }), -1);
}

static void a_newcomer_and_a_young_run_get_full_windows(void **state)
{
	assert_int_equal(pilot_of((struct trial){ { 5e7, 2e7, NAN } }), -1);
	assert_int_equal(pilot_of((struct trial){ { 5e7, 2e7, 3e7 }, .periods = 2 }), -1);
}

static void there_is_none_while_the_work_changes(void **state)
{
	assert_true(pilot_sees_change(5e7, 0) && pilot_sees_change(2e7, 5e7));
	assert_false(pilot_sees_change(5e7, 4e7) || pilot_sees_change(0, 500));
	assert_int_equal(pilot_of((struct trial){ { 5e7, 2e7, 3e7 }, .has_changed = true }), -1);
}

static void the_cost_of_a_part_leaves_room_for_a_dearer_whole(void **state)
{
	struct slowdown part = slowdown_for(COUNT_S), whole = part;
	for (int window = 0; window < 50; window++) {
		slowdown_observe_part(&part, 0.02, 0.88, 1e5, 0.03);
		slowdown_observe(&whole, 0.02, 0.88, 1e5, 0.03);
	}
	assert_near(slowdown_factor(&whole).high, 6, 0.7);
	assert_true(slowdown_factor(&part).low > 2);
	assert_near(slowdown_factor(&part).likely, 9, 3);
	assert_true(slowdown_factor(&part).high > 12);
}

static void a_part_that_costs_nothing_speaks_for_a_cheap_whole(void **state)
{
	struct slowdown slowdown = slowdown_for(COUNT_S);
	for (int window = 0; window < 50; window++)
		slowdown_observe_part(&slowdown, 0.2, 1, 1e5, 0.03);
	assert_true(slowdown_factor(&slowdown).high < 1);
}

static void without_any_the_interval_reaches_what_memory_makes_a_count_cost(void **state)
{
	struct slowdown slowdown = slowdown_for(COUNT_S);
	struct range factor = slowdown_factor(&slowdown);
	assert_near(factor.likely, 1.3, 0.1);
	assert_near(factor.high * COUNT_S, 5e-9, 0.5e-9);
	// But counts that come so fast cannot be so dear.
	assert_true(slowdown_cost(factor, 0.2, 1).high < 0.9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_pilot_has_the_fewest_calls_that_can_be_measured),
		cmocka_unit_test(there_is_none_where_it_would_tell_nothing_new),
		cmocka_unit_test(a_newcomer_and_a_young_run_get_full_windows),
		cmocka_unit_test(there_is_none_while_the_work_changes),
		cmocka_unit_test(the_cost_of_a_part_leaves_room_for_a_dearer_whole),
		cmocka_unit_test(a_part_that_costs_nothing_speaks_for_a_cheap_whole),
		cmocka_unit_test(without_any_the_interval_reaches_what_memory_makes_a_count_cost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
