// The rules of advice, on made-up operations.
#include <math.h>

#include "advice/advisor.h"
#include "unit.h"

#define US 1e-6
#define MS 1e-3

static const char a[] = "a", b[] = "b", c[] = "c", big[] = "big", finish[] = "finish";

// A host and one queue, whose every launch costs 5 us.
static struct {
	struct advisor *advisor;
	findings_t findings;
	double now;
} world;

static int begin(void **state)
{
	world.advisor = advisor_create();
	world.now = 1;
	return 0;
}

static int end(void **state)
{
	drop_advisor(&world.advisor);
	drop_findings(&world.findings);
	return 0;
}

static void run(struct operation operation, double duration)
{
	operation.called = world.now;
	operation.dispatch_s = 5 * US;
	operation.returned = operation.start = world.now + operation.dispatch_s;
	operation.end = world.now = operation.start + duration;
	advisor_observe(world.advisor, &operation);
}

static void kernel(const char *name, double duration)
{
	run((struct operation){ .kind = COMMAND_KERNEL, .name = name }, duration);
}

static void transfer(enum direction direction, uint64_t bytes, uint64_t glance, uint64_t digest)
{
	run((struct operation){ .kind = COMMAND_TRANSFER,
				.direction = direction,
				.bytes = bytes,
				.buffer = 1,
				.buffer_name = "buffer",
				.contents = { glance, digest } },
	    (double)bytes / 1e9);
}

// The host has been waiting this long, and then works alone.
static void wait_then_work(double waited, double worked)
{
	advisor_observe(world.advisor, &(struct operation){ .kind = COMMAND_WAIT,
							    .name = finish,
							    .called = world.now - waited,
							    .returned = world.now });
	world.now += worked;
}

static size_t conclude(void)
{
	drop_findings(&world.findings);
	advisor_conclude(world.advisor, &world.findings);
	return world.findings.count;
}

static const struct finding *only_finding(const char *kind, const char *subject)
{
	assert_int_equal(conclude(), 1);
	assert_string_equal(world.findings.items->kind, kind);
	assert_string_equal(world.findings.items->subject, subject);
	return world.findings.items;
}

static void run_two_sequences(double between)
{
	for (int i = 0; i < 800; i++) {
		kernel(i % 2 ? a : c, 5 * US);
		kernel(b, 5 * US);
		kernel(big, between);
	}
}

// Each would save 1.4% of the time at first, and then 0.8%.
static void sequences_count_together(void **state)
{
	run_two_sequences(150 * US);
	assert_int_equal(conclude(), 2);
	run_two_sequences(400 * US);
	assert_int_equal(conclude(), 0);
}

static void long_kernels_and_new_data_get_no_advice(void **state)
{
	for (int i = 1; i <= 500; i++) {
		transfer(TO_DEVICE, 1 << 20, i, 0);
		transfer(TO_DEVICE, 16, i, i);
		kernel(a, 2 * MS);
		kernel(b, 10 * US);
		kernel(c, 2 * MS);
		transfer(FROM_DEVICE, 1 << 19, 1000 + i, 0);
		wait_then_work(4 * MS, 20 * US);
	}
	assert_int_equal(conclude(), 0);
}

static void short_kernels_between_long_ones_are_one_sequence(void **state)
{
	for (int i = 0; i < 200; i++) {
		kernel(a, 2 * US);
		kernel(b, i == 100 ? 900 * US : 2 * US);
		kernel(a, 2 * US);
		kernel(c, 2 * US);
		kernel(big, 100 * US);
	}
	const struct finding *finding = only_finding("fuse-kernels", "a, b, a, c");
	assert_int_equal(finding->occurrences, 200);
	assert_near(finding->saving_s, 200 * 3 * 5 * US, 1e-9);
}

static void an_endless_stream_is_reduced_to_its_period(void **state)
{
	for (int i = 0; i < 9000; i++)
		kernel((const char *[]){ a, b, c }[i % 3], US);
	assert_in_range(only_finding("fuse-kernels", "a, b, c")->occurrences, 2980, 3000);
}

static void contents_are_called_unchanged_only_when_hashed(void **state)
{
	for (int i = 0; i < 10; i++)
		transfer(TO_DEVICE, 1 << 20, 7, 0);
	assert_non_null(strstr(only_finding("repeated-upload", "buffer")->evidence, "not compared in full"));
	for (int i = 0; i < 3; i++)
		transfer(TO_DEVICE, 1 << 20, 7, 99);
	assert_non_null(
		strstr(only_finding("repeated-upload", "buffer")->evidence, "unchanged in 2 of the 2"));
	transfer(TO_DEVICE, 1 << 20, 7, 100);
	assert_int_equal(conclude(), 0);
}

static void uploads_that_could_not_be_read_get_no_advice(void **state)
{
	for (int i = 0; i < 100; i++)
		transfer(TO_DEVICE, 1 << 20, 0, 0);
	assert_int_equal(conclude(), 0);
}

static void a_round_trip_is_one_only_if_the_host_may_have_changed_nothing(void **state)
{
	for (int i = 1; i <= 20; i++) {
		kernel(big, MS);
		transfer(FROM_DEVICE, 1000000, i, 0);
		transfer(TO_DEVICE, 1000000, i <= 10 ? i : 100 + i, 0);
	}
	const struct finding *finding = only_finding("round-trip", "buffer");
	assert_int_equal(finding->occurrences, 10);
	assert_near(finding->saving_s, 20 * (MS + 5 * US), 1e-9);
}

static void many_small_transfers(void **state)
{
	for (int i = 1; i <= 1000; i++)
		transfer(FROM_DEVICE, 4, i, i);
	assert_near(only_finding("small-transfers", "from_device")->saving_s, 5 * MS, 10 * US);
}

static void overlapping_saves_no_more_than_the_host_waited(void **state)
{
	for (int i = 0; i < 21; i++) {
		kernel(big, MS);
		wait_then_work(MS, 3 * MS);
	}
	assert_near(only_finding("idle-after-wait", "finish")->saving_s, 20 * MS, 1e-9);
}

static void one_long_gap_is_no_habit(void **state)
{
	for (int i = 0; i < 20; i++) {
		kernel(big, i == 10 ? 1 : MS);
		wait_then_work(i == 10 ? 1 : MS, i == 10 ? 1 : 10 * US);
	}
	assert_int_equal(conclude(), 0);
}

static void a_pause_counts_only_while_the_device_is_idle(void **state)
{
	kernel(big, 10 * MS);
	advisor_observe(world.advisor, &(struct operation){ .kind = COMMAND_PAUSE,
							    .start = world.now - 4 * MS,
							    .end = world.now + 6 * MS });
	world.now += 7 * MS;
	kernel(big, 10 * MS);
	assert_near(only_finding("idle-in-pause", "garbage collection")->saving_s, 6 * MS, 1e-9);
}

static void only_the_same_source_is_a_rebuild(void **state)
{
	for (int i = 0; i < 5; i++)
		run((struct operation){ .kind = COMMAND_BUILD, .name = a, .program = 1 + i % 3 }, 10 * MS);
	assert_near(only_finding("repeated-build", "a")->saving_s, 20 * MS, 1e-9);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(long_kernels_and_new_data_get_no_advice),
		TEST(sequences_count_together),
		TEST(short_kernels_between_long_ones_are_one_sequence),
		TEST(an_endless_stream_is_reduced_to_its_period),
		TEST(contents_are_called_unchanged_only_when_hashed),
		TEST(uploads_that_could_not_be_read_get_no_advice),
		TEST(a_round_trip_is_one_only_if_the_host_may_have_changed_nothing),
		TEST(many_small_transfers),
		TEST(overlapping_saves_no_more_than_the_host_waited),
		TEST(one_long_gap_is_no_habit),
		TEST(a_pause_counts_only_while_the_device_is_idle),
		TEST(only_the_same_source_is_a_rebuild),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
