// Variables, callbacks, counters and groups, as a tool sees them.
#include <limits.h>

#include "reader.h"

// Stand-ins for libpapi's hooks.
static struct {
	unsigned checks, timers;
	long long total;
} overflow;

__attribute__((visibility("default"))) void papi_sde_check_overflow_status(uint32_t id, long long total);
__attribute__((visibility("default"))) int papi_sde_set_timer_for_overflow(void);

void papi_sde_check_overflow_status(uint32_t id, long long total)
{
	overflow.checks++;
	assert_ok(sde_ti_read_counter(id, &overflow.total)); // as a user's handler may
	assert_int_equal(overflow.total, total);
}

int papi_sde_set_timer_for_overflow(void)
{
	overflow.timers++;
	return 0;
}

#define add_variable(name, mode, type, variable)                                                             \
	assert_ok(papi_sde_register_counter(library, name, PAPI_SDE_##mode, PAPI_SDE_##type, variable))
#define add_to_group(name, group, operation)                                                                 \
	assert_ok(papi_sde_add_counter_to_group(library, name, group, PAPI_SDE_##operation))

static long long return_pointee(void *pointer)
{
	return *(long long *)pointer;
}

static void every_type_arrives_in_eight_bytes(void **state)
{
	long long big = 1LL << 40;
	int small = -7;
	double real = 2.5;
	float narrow = -0.25f;
	add_variable("big", INSTANT, long_long, &big);
	add_variable("small", INSTANT, int, &small);
	add_variable("real", INSTANT, double, &real);
	add_variable("narrow", INSTANT, float, &narrow);
	assert_int_equal(read_integer("t::big"), 1LL << 40);
	assert_int_equal(read_integer("t::small"), -7);
	assert_reads_real("t::real", 2.5);
	assert_reads_real("t::narrow", -0.25);

	assert_ok(sde_ti_write_counter(id_of("t::small"), -9));
	assert_ok(sde_ti_write_counter(id_of("t::narrow"), bits_of(1.5)));
	assert_int_equal(small, -9);
	assert_true(narrow == 1.5f);
}

// Static variables, and the reads after an event's first, go a shorter way.
static void every_read_agrees_until_the_id_is_retired(void **state)
{
	static int lasting;
	static float narrow = 0.5f;
	long long local = 0, value;
	void *counter;
	add_variable("lasting", DELTA, int, &lasting);
	add_variable("local", DELTA, long_long, &local);
	add_variable("narrow", INSTANT, float, &narrow);
	assert_ok(papi_sde_register_counter_cb(library, "called", PAPI_SDE_DELTA, PAPI_SDE_long_long,
					       return_pointee, &local));
	assert_ok(papi_sde_create_counter(library, "created", PAPI_SDE_DELTA, &counter));
	add_to_group("lasting", "least", MIN);
	add_to_group("created", "least", MIN);
	const char *names[] = { "t::lasting", "t::local", "t::called", "t::created", "t::least" };
	uint32_t ids[5];
	for (int step = 1; step <= 3; step++) {
		for (int i = 0; i < 5; i++)
			assert_ok(sde_ti_reset_counter(ids[i] = id_of(names[i])));
		assert_ok(sde_ti_reset_counter(id_of("t::narrow")));
		local = lasting += step;
		papi_sde_inc_counter(counter, step);
		for (int i = 0; i < 5; i++)
			assert_int_equal(read_integer(names[i]), step);
		assert_reads_real("t::narrow", 0.5);
	}
	for (int i = 0; i < 5; i++) {
		assert_ok(papi_sde_unregister_counter(library, names[i] + 3));
		assert_refused(sde_ti_read_counter(ids[i], &value));
		add_variable(names[i] + 3, INSTANT, int, &lasting);
		assert_refused(sde_ti_read_counter(ids[i], &value));
		assert_int_equal(read_integer(names[i]), 6);
	}
}

static void a_callbacks_low_bytes_are_reinterpreted(void **state)
{
	long long bytes = 0x7777777700000000 | 0x3fc00000; // 1.5f
	assert_ok(papi_sde_register_counter_cb(library, "f", PAPI_SDE_INSTANT, PAPI_SDE_float, return_pointee,
					       &bytes));
	assert_reads_real("t::f", 1.5);
	assert_refused(sde_ti_write_counter(id_of("t::f"), 0));
}

static void a_tools_reset_moves_only_delta_events(void **state)
{
	int total = INT_MAX;
	double real = 1.5;
	add_variable("delta", DELTA, int, &total);
	add_variable("instant", INSTANT, int, &total);
	add_variable("real", DELTA, double, &real);
	assert_int_equal(read_integer("t::delta"), INT_MAX);
	for (const char **name = (const char *[]){ "t::delta", "t::instant", "t::real", NULL }; *name; name++)
		assert_ok(sde_ti_reset_counter(id_of(*name)));
	total = INT_MIN + 2;
	real = 4;
	assert_int_equal(read_integer("t::delta"), 3);
	assert_int_equal(read_integer("t::instant"), INT_MIN + 2);
	assert_reads_real("t::real", 2.5);
}

static void a_producers_reset_keeps_the_tools_baseline(void **state)
{
	void *counter = make_counter("c");
	assert_ok(papi_sde_inc_counter(counter, 10));
	assert_ok(sde_ti_reset_counter(id_of("t::c")));
	assert_ok(papi_sde_reset_counter(counter));
	assert_ok(papi_sde_inc_counter(counter, 3));
	assert_int_equal(read_integer("t::c"), -7);
	assert_ok(sde_ti_write_counter(id_of("t::c"), 100));
	assert_int_equal(read_integer("t::c"), 90);
}

static void min_and_max_groups_do_not_start_from_zero(void **state)
{
	long long values[] = { 5, 9, -5, -9 };
	const char *names[] = { "a", "b", "c", "d" };
	for (int i = 0; i < 4; i++)
		add_variable(names[i], INSTANT, long_long, &values[i]);
	add_to_group("a", "least", MIN);
	add_to_group("b", "least", MIN);
	add_to_group("c", "most", MAX);
	add_to_group("d", "most", MAX);
	assert_int_equal(read_integer("t::least"), 5);
	assert_int_equal(read_integer("t::most"), -5);
}

static void nested_groups_of_doubles_add_as_doubles(void **state)
{
	double a = 1.5, b = 2.25;
	int whole = 4;
	add_variable("a", INSTANT, double, &a);
	add_variable("b", INSTANT, double, &b);
	add_variable("whole", INSTANT, int, &whole);
	add_to_group("a", "left", SUM);
	add_to_group("b", "right", SUM);
	add_to_group("left", "both", SUM);
	add_to_group("right", "both", SUM);
	assert_reads_real("t::both", 3.75);
	add_to_group("whole", "both", SUM);
	assert_reads_real("t::both", 7.75);
}

static void a_group_skips_what_has_no_number(void **state)
{
	void *recorder = make_recorder("r", sizeof(int), papi_sde_compare_int);
	assert_ok(papi_sde_record(recorder, sizeof(int), &(int){ 50 }));
	assert_ok(papi_sde_inc_counter(make_counter("stays"), 10));
	assert_ok(papi_sde_inc_counter(make_counter("goes"), 100));
	make_set("s");
	for (const char **name = (const char *[]){ "r", "r:CNT", "r:MED", "s", "stays", "goes", NULL }; *name;
	     name++)
		add_to_group(*name, "g", SUM);
	assert_ok(sde_ti_reset_counter(id_of("t::g"))); // does not reach the members
	assert_int_equal(read_integer("t::g"), 111);

	assert_ok(papi_sde_unregister_counter(library, "goes"));
	assert_ok(papi_sde_inc_counter(make_counter("goes"), 1000));
	assert_int_equal(read_integer("t::g"), 11);
}

static void a_group_refuses_cycles_and_other_operations(void **state)
{
	make_counter("c");
	add_to_group("c", "inner", SUM);
	add_to_group("inner", "outer", SUM);
	assert_refused(papi_sde_add_counter_to_group(library, "outer", "inner", PAPI_SDE_SUM));
	assert_refused(papi_sde_add_counter_to_group(library, "inner", "inner", PAPI_SDE_SUM));
	assert_refused(papi_sde_add_counter_to_group(library, "c", "inner", PAPI_SDE_MAX));
	assert_refused(papi_sde_add_counter_to_group(library, "inner", "c", PAPI_SDE_SUM));
	assert_refused(papi_sde_add_counter_to_group(library, "c", "new", 3));
	assert_refused(papi_sde_add_counter_to_group(library, "missing", "new", PAPI_SDE_SUM));
	assert_false(is_listed("t::new"));
}

static void a_placeholder_keeps_its_id_whatever_it_becomes(void **state)
{
	uint32_t counter = id_of("t::later"), group = id_of("t::a group::of one");
	assert_int_equal(read_integer("t::later"), -1);
	assert_ok(papi_sde_inc_counter(make_counter("later"), -4));
	add_to_group("later", "a group::of one", MAX);
	assert_int_equal(id_of("t::later"), counter);
	assert_int_equal(id_of("t::a group::of one"), group);
	assert_int_equal(read_integer("t::a group::of one"), -4);
	assert_int_equal(sde_ti_name_to_code("no separator", &counter), SDE_ENOEVNT);
}

static void the_first_of_a_name_stays(void **state)
{
	long long first = 1, second = 2;
	add_variable("v", INSTANT, long_long, &first);
	add_variable("v", INSTANT, long_long, &second);
	assert_int_equal(read_integer("t::v"), 1);
	assert_ptr_equal(make_counter("c"), make_counter("c"));
	assert_ptr_equal(papi_sde_get_counter_handle(library, "c"), make_counter("c"));
	assert_refused(papi_sde_inc_counter(make_counter("v"), 1));
	assert_ptr_equal(papi_sde_init("t"), library);
}

static void a_library_can_start_again_after_shutdown(void **state)
{
	void *counter = make_counter("c");
	assert_ok(papi_sde_inc_counter(counter, 5));
	assert_ok(papi_sde_describe_counter(library, "c", "a count"));
	uint32_t old = id_of("t::c");
	assert_string_equal(sde_ti_get_event_description((int)old), "a count");
	assert_ok(papi_sde_shutdown(library));

	long long value;
	assert_refused(sde_ti_read_counter(old, &value));
	assert_ok(sde_ti_reset_counter(old));
	assert_null(sde_ti_get_event_name((int)old));
	assert_refused(papi_sde_inc_counter(counter, 1));
	assert_refused(papi_sde_create_counter(library, "c", PAPI_SDE_DELTA, NULL));

	library = papi_sde_init("t");
	assert_ok(papi_sde_inc_counter(make_counter("c"), 2));
	assert_true(id_of("t::c") > old);
	assert_int_equal(read_integer("t::c"), 2);
	assert_string_equal(sde_ti_get_event_description((int)id_of("t::c")), "t::c");
}

static void disabled_calls_do_nothing_and_reads_still_work(void **state)
{
	void *counter = make_counter("c"), *recorder = make_recorder("r", 8, NULL);
	void *switches[] = { library, NULL };
	for (int i = 0; i < 2; i++) {
		assert_ok(papi_sde_inc_counter(counter, 1));
		assert_ok(papi_sde_record(recorder, 8, "enabled"));
		assert_ok(papi_sde_disable(switches[i]));
		assert_ok(papi_sde_inc_counter(counter, 100));
		assert_ok(papi_sde_record(recorder, 8, "dropped"));
		assert_null(make_counter("other"));
		assert_int_equal(papi_sde_init("t") != NULL, i == 0);
		assert_int_equal(read_integer("t::c"), i + 1);
		assert_ok(papi_sde_enable(switches[i]));
	}
	assert_int_equal(read_integer("t::r:CNT"), 2);
}

static void libpapi_hears_of_increments_only_while_armed(void **state)
{
	void *counter = make_counter("c");
	overflow.checks = 0;
	assert_ok(papi_sde_inc_counter(counter, 5));
	assert_ok(sde_ti_set_counter_overflow(id_of("t::c"), 10));
	assert_false(sde_ti_is_counter_set_to_overflow(id_of("t::c")));
	assert_ok(papi_sde_inc_counter(counter, 6));
	assert_int_equal(overflow.total, 11);
	assert_ok(sde_ti_set_counter_overflow(id_of("t::c"), 0));
	assert_ok(papi_sde_inc_counter(counter, 7));
	assert_int_equal(overflow.checks, 1);
}

static void overflow_can_be_set_before_the_event_exists(void **state)
{
	long long variable = 0;
	overflow.checks = overflow.timers = 0;
	assert_ok(sde_ti_set_counter_overflow(id_of("t::c"), 10));
	assert_ok(sde_ti_set_counter_overflow(id_of("t::v"), 10));
	assert_ok(papi_sde_inc_counter(make_counter("c"), 1));
	add_variable("v", DELTA, long_long, &variable);
	assert_int_equal(overflow.checks, 1);
	assert_int_equal(overflow.timers, 1);
	assert_true(sde_ti_is_simple_counter(id_of("t::v")));
	assert_false(sde_ti_is_simple_counter(id_of("t::c")));
	assert_true(sde_ti_is_counter_set_to_overflow(id_of("t::v")));
	assert_int_equal(sde_ti_set_counter_overflow(id_of("t::v"), 0), 0xFF);
	assert_false(sde_ti_is_counter_set_to_overflow(id_of("t::v")));
	make_set("s");
	assert_refused(sde_ti_set_counter_overflow(id_of("t::s"), 10));
}

static long long count_and_unregister(void *counter)
{
	papi_sde_inc_counter(counter, 1);
	papi_sde_unregister_counter(library, "once");
	return 42;
}

static void a_callback_may_call_libsde(void **state)
{
	assert_ok(papi_sde_register_counter_cb(library, "once", PAPI_SDE_INSTANT, PAPI_SDE_long_long,
					       count_and_unregister, make_counter("c")));
	assert_int_equal(read_integer("t::once"), 42);
	assert_int_equal(read_integer("t::c"), 1);
	assert_false(is_listed("t::once"));
}

static void null_handles_succeed_and_write_nothing(void **state)
{
	void *out = &out;
	assert_null(papi_sde_init(NULL));
	assert_ok(papi_sde_create_counter(NULL, "c", 0, &out));
	assert_ok(papi_sde_create_recorder(NULL, "r", 8, NULL, &out));
	assert_ok(papi_sde_create_counting_set(NULL, "s", &out));
	assert_ptr_equal(out, &out);
	assert_ok(papi_sde_register_counter(NULL, "v", 0, 0, &out));
	assert_ok(papi_sde_register_counter_cb(NULL, "v", 0, 0, NULL, NULL));
	assert_ok(papi_sde_unregister_counter(NULL, "v"));
	assert_ok(papi_sde_describe_counter(NULL, "v", "d"));
	assert_ok(papi_sde_add_counter_to_group(NULL, "v", "g", 0));
	assert_ok(papi_sde_inc_counter(NULL, 1));
	assert_ok(papi_sde_reset_counter(NULL));
	assert_ok(papi_sde_record(NULL, 8, &out));
	assert_ok(papi_sde_reset_recorder(NULL));
	assert_ok(papi_sde_counting_set_insert(NULL, 8, 8, &out, 0));
	assert_ok(papi_sde_counting_set_remove(NULL, 8, &out, 0));
	assert_null(papi_sde_get_counter_handle(NULL, "v"));
	assert_ok(papi_sde_shutdown(NULL));
}

static void a_handle_of_another_kind_is_refused(void **state)
{
	long long value = 0, zeros[3] = { 0 };
	add_variable("v", DELTA, long_long, &value);
	void *counter = make_counter("c"), *recorder = make_recorder("r", 8, NULL), *set = make_set("s");
	void *handles[] = {
		library, counter, recorder, set, papi_sde_get_counter_handle(library, "v"), zeros
	};
	for (size_t i = 0; i < sizeof(handles) / sizeof(*handles); i++) {
		void *handle = handles[i];
#define assert_only(right, call) assert_int_equal(call, handle == (right) ? SDE_OK : SDE_EINVAL)
		assert_only(library, papi_sde_create_counter(handle, "new", 0, NULL));
		assert_only(library, papi_sde_enable(handle));
		assert_only(counter, papi_sde_inc_counter(handle, 1));
		assert_only(counter, papi_sde_reset_counter(handle));
		assert_only(recorder, papi_sde_record(handle, 8, &value));
		assert_only(recorder, papi_sde_reset_recorder(handle));
		assert_only(set, papi_sde_counting_set_insert(handle, 8, 8, &value, 0));
		assert_only(set, papi_sde_counting_set_remove(handle, 8, &value, 0));
	}
}

static void bad_arguments_get_papis_codes(void **state)
{
	long long value = 0;
	assert_int_equal(papi_sde_register_counter(library, "v", 0x20, 0, &value), SDE_ECMP);
	assert_refused(papi_sde_register_counter(library, NULL, 0, 0, &value));
	assert_refused(papi_sde_unregister_counter(library, "unknown"));
	assert_refused(papi_sde_unregister_counter(library, NULL));
	assert_refused(papi_sde_describe_counter(library, "unknown", "d"));
	assert_refused(papi_sde_create_recorder(library, "r", 0, NULL, NULL));
	assert_refused(papi_sde_counting_set_insert(make_set("s"), 8, 8, NULL, 0));
	assert_refused(papi_sde_describe_counter(library, "s", NULL));
	assert_refused(sde_ti_read_counter(UINT32_MAX, &value));
	assert_null(sde_ti_get_event_name(-1));

	// These are accepted, as listing hooks register events with nothing behind them.
	assert_ok(papi_sde_register_counter(library, "bad type", 0, 9, &value));
	assert_ok(papi_sde_register_counter(library, "no variable", 0, 0, NULL));
	assert_ok(papi_sde_register_counter_cb(library, "no callback", 0, 0, NULL, &value));
	for (const char **name = (const char *[]){ "t::bad type", "t::no variable", "t::no callback", NULL };
	     *name; name++) {
		assert_refused(sde_ti_read_counter(id_of(*name), &value));
		assert_refused(sde_ti_write_counter(id_of(*name), 1));
	}
}

static void counters_beyond_the_fast_slots_still_count(void **state)
{
	char name[32];
	for (int i = 0; i < 5000; i++) {
		snprintf(name, sizeof(name), "t::%d", i);
		assert_ok(papi_sde_inc_counter(make_counter(name + 3), i));
	}
	for (int i = 0; i < 5000; i++) {
		snprintf(name, sizeof(name), "t::%d", i);
		assert_ok(papi_sde_inc_counter(papi_sde_get_counter_handle(library, name + 3), 1));
		assert_int_equal(read_integer(name), i + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sde_test(every_type_arrives_in_eight_bytes),
		sde_test(every_read_agrees_until_the_id_is_retired),
		sde_test(a_callbacks_low_bytes_are_reinterpreted),
		sde_test(a_tools_reset_moves_only_delta_events),
		sde_test(a_producers_reset_keeps_the_tools_baseline),
		sde_test(min_and_max_groups_do_not_start_from_zero),
		sde_test(nested_groups_of_doubles_add_as_doubles),
		sde_test(a_group_skips_what_has_no_number),
		sde_test(a_group_refuses_cycles_and_other_operations),
		sde_test(a_placeholder_keeps_its_id_whatever_it_becomes),
		sde_test(the_first_of_a_name_stays),
		sde_test(a_library_can_start_again_after_shutdown),
		sde_test(disabled_calls_do_nothing_and_reads_still_work),
		sde_test(libpapi_hears_of_increments_only_while_armed),
		sde_test(overflow_can_be_set_before_the_event_exists),
		sde_test(a_callback_may_call_libsde),
		sde_test(null_handles_succeed_and_write_nothing),
		sde_test(a_handle_of_another_kind_is_refused),
		sde_test(bad_arguments_get_papis_codes),
		sde_test(counters_beyond_the_fast_slots_still_count),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
