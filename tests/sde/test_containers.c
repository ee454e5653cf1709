// Recorders and counting sets, as a tool sees them.
#include <limits.h>
#include <math.h>

#include "reader.h"

static const char *const quartile_names[] = { "t::r:MIN", "t::r:Q1", "t::r:MED", "t::r:Q3", "t::r:MAX" };

// A stand-in for libpapi's, which libsde asks for the version.
static int papi_version = 7 << 24;
__attribute__((visibility("default"))) int PAPI_get_opt(int option, void *result);

int PAPI_get_opt(int option, void *result)
{
	return papi_version;
}

static uint64_t next_random(void)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 29;
}

static void record_range(void *recorder, long long first, long long count)
{
	for (long long value = first; value < first + count; value++)
		assert_ok(papi_sde_record(recorder, sizeof(value), &value));
}

static void assert_holds_range(long long first, long long count)
{
	assert_int_equal(read_integer("t::r:CNT"), count);
	long long *values = read_pointer("t::r");
	for (long long i = 0; i < count; i++)
		assert_int_equal(values[i], first + i);
	free(values);
}

static void assert_quartile(unsigned quartile, const void *expected, size_t size)
{
	void *value = read_pointer(quartile_names[quartile]);
	assert_memory_equal(value, expected, size);
	free(value);
}

// Sorts `values`.
static void assert_quartiles_match_qsort(char *values, size_t count, size_t size,
					 int (*compare)(const void *, const void *))
{
	void *recorder = make_recorder("r", size, compare);
	for (size_t i = 0; i < count; i++)
		assert_ok(papi_sde_record(recorder, size, values + i * size));
	qsort(values, count, size, compare);
	for (unsigned i = 0; i < 5; i++)
		assert_quartile(i, values + (i == 4 ? count - 1 : count * 25 * i / 100) * size, size);
	assert_ok(papi_sde_unregister_counter(library, "r"));
}

static void a_recorders_parts_have_consecutive_ids(void **state)
{
	make_recorder("r", sizeof(int), papi_sde_compare_int);
	assert_int_equal(id_of("t::r:CNT"), id_of("t::r") + 1);
	for (unsigned i = 0; i < 5; i++) {
		assert_int_equal(id_of(quartile_names[i]), id_of("t::r") + 2 + i);
		assert_null(read_pointer(quartile_names[i]));
	}
	make_recorder("unordered", 1, NULL);
	assert_true(is_listed("t::unordered:CNT"));
	assert_false(is_listed("t::unordered:MIN"));
}

static void unregistering_a_recorder_removes_its_parts(void **state)
{
	void *recorder = make_recorder("r", sizeof(long long), papi_sde_compare_long_long);
	record_range(recorder, 0, 10);
	assert_ok(papi_sde_unregister_counter(library, "r"));
	assert_false(is_listed("t::r:CNT"));
	for (unsigned i = 0; i < 5; i++)
		assert_false(is_listed(quartile_names[i]));
	assert_refused(papi_sde_record(recorder, sizeof(long long), &(long long){ 1 }));
}

static void values_come_back_in_order_and_survive_a_tools_reset(void **state)
{
	record_range(make_recorder("r", sizeof(long long), NULL), -5, 600000);
	assert_ok(sde_ti_reset_counter(id_of("t::r")));
	assert_holds_range(-5, 600000);
}

static void a_large_recorder_starts_over_after_a_reset(void **state)
{
	void *recorder = make_recorder("r", sizeof(long long), papi_sde_compare_long_long);
	record_range(recorder, 0, 5000);
	assert_quartile(2, &(long long){ 2500 }, sizeof(long long));
	assert_ok(papi_sde_reset_recorder(recorder));
	record_range(recorder, 100000, 5000);
	assert_holds_range(100000, 5000);
	assert_quartile(2, &(long long){ 102500 }, sizeof(long long));
	record_range(recorder, 105000, 2);
	assert_quartile(2, &(long long){ 102501 }, sizeof(long long));
}

static void a_value_of_the_wrong_size_is_refused(void **state)
{
	void *recorder = make_recorder("r", sizeof(long long), NULL);
	record_range(recorder, 0, 2);
	assert_refused(papi_sde_record(recorder, sizeof(int), &(int){ 1 }));
	assert_refused(papi_sde_record(recorder, 1 << 20, "short"));
	assert_refused(papi_sde_record(recorder, sizeof(long long), NULL));
	assert_holds_range(0, 2);
	assert_int_equal(papi_sde_record(make_recorder("huge", SIZE_MAX, NULL), SIZE_MAX, "x"), SDE_ENOMEM);
}

static long long shaped(unsigned shape, size_t i)
{
	switch (shape) {
	case 0:
		return (long long)next_random();
	case 1:
		return (long long)(next_random() % 7) - 3;
	case 2:
		return -(long long)i;
	case 3: // one outlier at each end squeezes the rest into one bucket
		return i < 2 ? (i ? LLONG_MAX : LLONG_MIN) : (long long)(next_random() % 100000);
	case 4:
		return (long long)next_random() >> next_random() % 64;
	default:
		return 42;
	}
}

static int compare_downwards(const void *a, const void *b)
{
	return papi_sde_compare_long_long(b, a);
}

static void quartiles_equal_those_of_a_sort(void **state)
{
	enum { MOST = 70001 };
	static long long integers[MOST], others[MOST];
	static int ints[MOST];
	static double doubles[MOST];
	static float floats[MOST];
	const size_t counts[] = { 1, 2, 3, 4, 5, 100, 2049, MOST };
	for (unsigned shape = 0; shape < 6; shape++)
		for (const size_t *count = counts; count < counts + sizeof(counts) / sizeof(*counts);
		     count++) {
			for (size_t i = 0; i < *count; i++) {
				integers[i] = others[i] = shaped(shape, i);
				ints[i] = (int)integers[i];
				doubles[i] = i == 7 ? -INFINITY : (double)integers[i] / 3;
				floats[i] = (float)doubles[i];
			}
#define check(array, compare) assert_quartiles_match_qsort((char *)(array), *count, sizeof(*(array)), compare)
			check(integers, papi_sde_compare_long_long);
			check(ints, papi_sde_compare_int);
			check(doubles, papi_sde_compare_double);
			check(floats, papi_sde_compare_float);
			check(others, compare_downwards);
		}
}

static int first_is_greater(const void *a, const void *b)
{
	return *(const int *)a > *(const int *)b;
}

static void equal_values_keep_the_order_they_came_in(void **state)
{
	void *recorder = make_recorder("r", 3 * sizeof(int), first_is_greater);
	for (int i = 0; i < 1000; i++)
		assert_ok(papi_sde_record(recorder, 3 * sizeof(int), (int[]){ i % 2, i, -i }));
	assert_quartile(0, (int[]){ 0, 0, 0 }, 3 * sizeof(int));
	assert_quartile(1, (int[]){ 0, 500, -500 }, 3 * sizeof(int));
	assert_quartile(2, (int[]){ 1, 1, -1 }, 3 * sizeof(int));
}

static int compare_at_random(const void *a, const void *b)
{
	return (int)(next_random() % 3) - 1;
}

static void a_senseless_comparison_still_gives_a_recorded_value(void **state)
{
	record_range(make_recorder("r", sizeof(long long), compare_at_random), 1, 70000);
	long long *median = read_pointer("t::r:MED");
	assert_in_range(*median, 1, 70000);
	free(median);
}

static void set_keys_end_where_the_producer_says(void **state)
{
	void *set = make_set("s");
	for (size_t key_size = 1; key_size <= 20; key_size++)
		for (int tail = 0; tail < 50; tail++) {
			unsigned char element[32];
			memset(element, tail, sizeof(element));
			memset(element, 'k', key_size);
			assert_ok(papi_sde_counting_set_insert(set, sizeof(element), key_size, element, 0));
		}
	struct set_totals totals = read_set_totals("t::s");
	assert_int_equal(totals.members, 20);
	assert_int_equal(totals.count, 20 * 50);
}

static void a_member_keeps_its_first_payload_and_its_type(void **state)
{
	void *set = make_set("s");
	assert_null(read_pointer("t::s"));
	assert_ok(papi_sde_counting_set_remove(set, 3, "key", 7));
	assert_ok(papi_sde_counting_set_insert(set, 10, 3, "key first", 7));
	assert_ok(papi_sde_counting_set_insert(set, 11, 3, "key second", 7));
	assert_ok(papi_sde_counting_set_remove(set, 3, "key", 8));
	cset_list_object_t *node = read_pointer("t::s");
	assert_null(node->next);
	assert_int_equal(node->count, 2);
	assert_int_equal(node->type_id, 7);
	assert_int_equal(node->type_size, 10);
	assert_string_equal(node->ptr, "key first");
	free(node->ptr);
	free(node);
}

static void removing_from_a_large_set_loses_nothing_else(void **state)
{
	enum { KEYS = 10000 };
	static unsigned counts[KEYS];
	void *set = make_set("s");
	for (int step = 0; step < 200000; step++) {
		int key = (int)(next_random() % KEYS);
		if (next_random() % 5 < (step < 50000 ? 5 : 2)) {
			assert_ok(papi_sde_counting_set_insert(set, sizeof(key), sizeof(key), &key, 0));
			counts[key]++;
		} else {
			assert_ok(papi_sde_counting_set_remove(set, sizeof(key), &key, 0));
			counts[key] -= counts[key] > 0;
		}
	}
	for (cset_list_object_t *node = read_pointer("t::s"), *next; node; node = next) {
		assert_int_equal(node->count, counts[*(int *)node->ptr]);
		counts[*(int *)node->ptr] = 0;
		next = node->next;
		free(node->ptr);
		free(node);
	}
	for (int key = 0; key < KEYS; key++)
		assert_int_equal(counts[key], 0);
}

static void a_tools_reset_empties_a_set_from_papi_7_2_on(void **state)
{
	assert_ok(papi_sde_counting_set_insert(make_set("s"), 1, 1, "x", 0));
	assert_ok(sde_ti_reset_counter(id_of("t::s")));
	assert_int_equal(read_set_totals("t::s").members, 1);
	papi_version = 7 << 24 | 2 << 16;
	assert_ok(sde_ti_reset_counter(id_of("t::s")));
	assert_int_equal(read_set_totals("t::s").members, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sde_test(a_recorders_parts_have_consecutive_ids),
		sde_test(unregistering_a_recorder_removes_its_parts),
		sde_test(values_come_back_in_order_and_survive_a_tools_reset),
		sde_test(a_large_recorder_starts_over_after_a_reset),
		sde_test(a_value_of_the_wrong_size_is_refused),
		sde_test(quartiles_equal_those_of_a_sort),
		sde_test(equal_values_keep_the_order_they_came_in),
		sde_test(a_senseless_comparison_still_gives_a_recorded_value),
		sde_test(set_keys_end_where_the_producer_says),
		sde_test(a_member_keeps_its_first_payload_and_its_type),
		sde_test(removing_from_a_large_set_loses_nothing_else),
		sde_test(a_tools_reset_empties_a_set_from_papi_7_2_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
