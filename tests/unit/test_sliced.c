#include "unit.h"

#include <math.h>

#include "base/random.h"
#include "collect/heap/course.h"
#include "collect/parallel/growth.h"

static void a_stretch_is_shared_over_its_slices(void **state)
{
	scoped(sliced) struct sliced sliced = { 2, 1000000, 100 };
	struct series *series = sliced_series(&sliced, (struct series_key){ { 7 } });
	sliced_add(&sliced, series, 5.5, 5.5, (double[]){ 1, -3 });
	sliced_add(&sliced, series, 1.5, 3.25, (double[]){ 70, 1 });
	scoped(mem) char *json = sliced_json(&sliced, series);
	assert_string_equal(json, "[[1,20,0],[2,40,1],[3,10,0],[5,1,-3]]");
	assert_true(series->from_s == 1.5 && series->until_s == 5.5);
	assert_ptr_equal(sliced_series(&sliced, (struct series_key){ { 7 } }), series);
}

static size_t count_cells(const struct sliced *sliced, double *sum)
{
	size_t count = 0;
	*sum = 0;
	vec_each (series, &sliced->series)
		series_each_cell (cell, sliced, *series) {
			count++;
			*sum += cell[1];
		}
	return count;
}

static void a_long_run_keeps_its_totals_in_bounded_room(void **state)
{
	enum { KEYS = 50, ADDITIONS = 200000, MOST_CELLS = 4000 };
	scoped(sliced) struct sliced one = { 1, 1000, MOST_CELLS }, many = one;
	for (int i = 0; i < ADDITIONS; i++) {
		sliced_add(&one, sliced_series(&one, (struct series_key){ 0 }), i, i + 1, (double[]){ 1 });
		sliced_add(&many, sliced_series(&many, (struct series_key){ { i % KEYS } }), i, i,
			   (double[]){ 1 });
	}
	double sum;
	assert_in_range(count_cells(&one, &sum), MOST_TIME_SLICES / 2, MOST_TIME_SLICES);
	assert_near(sum, ADDITIONS, 1e-3);
	assert_in_range(count_cells(&many, &sum), MOST_CELLS / 2, MOST_CELLS + 1);
	assert_true(sum == ADDITIONS);

	assert_true(sliced_fit(&many, 500));
	assert_in_range(count_cells(&many, &sum), KEYS * FEWEST_TIME_SLICES, 1100);
	assert_true(sum == ADDITIONS);
	assert_false(sliced_fit(&many, 4096));
}

enum { SITES = 5, STEPS = 20000 };

static int64_t rise_of(struct profile *profile, int site, int64_t slice)
{
	return profile_write(
		profile,
		"SELECT total(iif(value ->> 0 < ?2, value ->> 4, value ->> 5)) FROM sliced_heap, "
		"json_each(slices) WHERE stack = ?1 AND value ->> 0 <= ?2",
		site, slice);
}

// However often the slices have widened, and however brief the peak was.
static void each_slice_knows_who_held_its_peak(void **state)
{
	static int64_t held[STEPS + 1][SITES + 1]; // after each step; the last is their sum
	struct site_course sites[SITES] = { 0 };
	struct heap_course *course = course_create();
	uint64_t random = 1;
	for (int step = 1; step <= STEPS; step++) {
		int site = (int)(SITES * random_unit(&random));
		int64_t growth = llround(2e6 * random_unit(&random)) - held[step - 1][site];
		memcpy(held[step], held[step - 1], sizeof(*held));
		held[step][site] += growth;
		held[step][SITES] += growth;
		course_add(course, &sites[site], (struct series_key){ { site } }, 1e-3 * (step + 0.5),
			   (course_amounts_t){ [COURSE_GROWTH] = (double)growth });
	}
	scoped(profile) struct profile *profile = NULL;
	assert_succeeds(profile_create(&profile));
	course_write(course, profile, 1);
	course_free(course);

	int64_t width = profile_write(profile, "SELECT step_us / 1000 FROM sliced_heap");
	assert_int_equal(width, 128);
	for (int64_t slice = 0; slice * width <= STEPS; slice++) {
		int64_t peak = slice ? slice * width - 1 : 0;
		for (int64_t step = slice * width; step < (slice + 1) * width && step <= STEPS; step++)
			peak = held[step][SITES] > held[peak][SITES] ? step : peak;
		for (int site = 0; site < SITES; site++)
			assert_int_equal(rise_of(profile, site, slice), held[peak][site]);
	}
}

// A region, 200 ms alone, 300 ms in a barrier, and the region again. A tick is a microsecond.
static void serial_time_lies_outside_mpi(void **state)
{
	enum { SERIAL = 2, STEP_US = 50000 };
	scoped(mem) struct ledger *ledger = ecalloc(1, sizeof(*ledger));
	scoped(ledger_growth) struct ledger_growth growth = growth_begin(0);
	ledger->regions.count = ledger->regions.rows[0].entries = 1;
	for (int reading = 1; reading < 12; reading++)
		growth_read(&growth, ledger, 1e-6 * STEP_US * reading, 1e-6);
	ledger->mpi_ticks = 300000;
	ledger->regions.rows[0].entries = 2;
	ledger->regions.rows[0].serial = 200000;
	growth_read(&growth, ledger, 0.6, 1e-6);

	double serial_us[13] = { 0 };
	series_each_cell (cell, &growth.regions.sliced, growth.regions.rows.items[0].series)
		serial_us[(int)cell[0]] = cell[1 + SERIAL];
	for (int slice = 0; slice < 13; slice++)
		assert_near(serial_us[slice], slice >= 2 && slice < 6 ? STEP_US : 0, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stretch_is_shared_over_its_slices),
		cmocka_unit_test(a_long_run_keeps_its_totals_in_bounded_room),
		cmocka_unit_test(each_slice_knows_who_held_its_peak),
		cmocka_unit_test(serial_time_lies_outside_mpi),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
