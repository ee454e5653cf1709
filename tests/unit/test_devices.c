// The pure parts of device and energy collection.
#include <math.h>

#include "base/random.h"
#include "collect/devices/activity.h"
#include "collect/devices/backlog.h"
#include "collect/devices/records.h"
#include "collect/devices/timeline.h"
#include "collect/meters/history.h"
#include "unit.h"

static void a_drifting_device_clock_is_followed(void **state)
{
	scoped(command_backlog) struct command_backlog backlog = { 0 };
	uint64_t seed = 1;
	for (uint32_t number = 1; number <= 10000; number++) {
		uint64_t called = 5000000000 + number * 1000000ULL,
			 queued = called + random_next(&seed) % 2000;
		uint64_t on_device = queued - 4000000000 + number * 50ULL; // 50 parts a million fast
		command_backlog_add(&backlog, &(struct command_record){ .flags = AWAITS_TIMING,
									.called = called,
									.returned = called + 2000 });
		assert_null(command_backlog_take(&backlog, UINT64_MAX - 1));
		assert_true(command_backlog_time(
			&backlog, &(struct timing_record){
					  { .id = number }, on_device, on_device + 9000, on_device + 9500 }));
		const struct command_record *command = command_backlog_take(&backlog, UINT64_MAX - 1);
		assert_in_range(command->start, queued + 7000, queued + 11000);
		assert_int_equal(command->end - command->start, 500);
	}
	assert_false(command_backlog_time(&backlog, &(struct timing_record){ { .id = 10000 } }));
	assert_false(command_backlog_time(&backlog, &(struct timing_record){ { .id = 10001 } }));
}

static void commands_leave_in_the_order_of_their_calls(void **state)
{
	scoped(command_backlog) struct command_backlog backlog = { 0 };
	// Two buffers, each backwards: the odd calls and the early ones, then the rest.
	for (int buffer = 0; buffer < 2; buffer++) {
		for (uint64_t called = 1000; called; called--)
			if ((called % 2 == 0 && called > 300) == buffer)
				command_backlog_add(&backlog, &(struct command_record){ .called = called,
											.end = called });
		command_backlog_sort(&backlog);
	}
	for (uint64_t called = 1; called <= 600; called++)
		assert_int_equal(command_backlog_take(&backlog, 600)->called, called);
	assert_null(command_backlog_take(&backlog, 600));
}

static void thinning_keeps_the_start_the_long_and_the_whole_span(void **state)
{
	struct event_timeline timeline = { .most = 4096 };
	for (int i = 0; i < 1000000; i++) {
		struct device_event *event = event_timeline_add(&timeline, i == 777777 ? 10 : 1e-6);
		if (event)
			event->start = i;
	}
	bool has_long = false;
	vec_each (event, &timeline.events)
		has_long |= event->start == 777777;
	assert_true(has_long);
	assert_in_range(timeline.events.count, 2000, 4096);
	assert_near(timeline.events.items[255].start, 255, 0);
	assert_true(timeline.events.items[timeline.events.count - 1].start > 900000);
	vec_free(&timeline.events);
}

static void activity_keeps_its_total_as_it_coarsens(void **state)
{
	static struct activity activity;
	for (int i = 0; i < 5000; i++)
		activity_add(&activity, i % 2, i * 0.1, i * 0.1 + 0.03);
	double kernel_s = 0;
	for (int i = 0; i < ACTIVITY_INTERVALS; i++)
		kernel_s += activity.intervals[i].kernel_s;
	assert_near(kernel_s, 2500 * 0.03, 1e-6);
}

static void energy_is_interpolated_and_survives_thinning(void **state)
{
	scoped(vec) history_t history = { 0 };
	history_add(&history, 0, 0);
	assert_true(isnan(history_between(&history, 0, 1)));
	for (int second = 1; second <= 100000; second++) // 10 W, and 50 W in the last ten seconds
		history_add(&history, second, 10.0 * second + 40 * fmax(second - 99990, 0));
	assert_true(history.count <= MOST_READINGS);
	assert_near(history_between(&history, 500.25, 500.75), 5, 1e-6);
	assert_near(history_between(&history, 99989.5, 99990.5), 30, 1e-6);
	assert_near(history_between(&history, 100000, 100002), 100, 1e-6);
}

static device_ring_t ring;
static struct record_reader reader;
static union record record;

static void start_reading(void)
{
	ring.ends.tail = ring.ends.head;
	uint64_t start = ring.ends.head;
	reader = (struct record_reader){ &ring, { start, start, start } };
}

static bool send_and_read(const void *bytes, size_t size)
{
	assert_true(device_ring_write(&ring, bytes, size));
	records_look(&reader);
	return records_read(&reader, &record);
}

static void records_of_any_size_arrive_whole_or_not_at_all(void **state)
{
	ring.ends.head = DEVICE_PIECES - 2;
	start_reading();
	static union record name = { .header = { RECORD_NAME, LONGEST_RECORD, 7 } };
	memset(name.bytes + sizeof(name.header), 'n', LONGEST_RECORD - sizeof(name.header));
	assert_false(send_and_read(&name, PIECE_SIZE));
	assert_true(send_and_read(name.bytes + PIECE_SIZE, LONGEST_RECORD - PIECE_SIZE));
	assert_memory_equal(&record, &name, LONGEST_RECORD + 1);

	struct timing_record timings[5];
	for (uint32_t i = 0; i < COUNT_OF(timings); i++)
		timings[i] = (struct timing_record){ { RECORD_TIMING, sizeof(*timings), i }, .end = i };
	assert_true(device_ring_write(&ring, timings, sizeof(timings)));
	for (size_t i = 0; i < COUNT_OF(timings); i++) {
		assert_true(i ? records_read(&reader, &record) : send_and_read(NULL, 0));
		assert_memory_equal(&record, &timings[i], sizeof(*timings));
	}
	assert_false(records_read(&reader, &record) || records_are_damaged(&reader));
}

static bool is_accepted(const void *bytes, size_t size)
{
	start_reading();
	bool accepted = send_and_read(bytes, size);
	assert_true(accepted ? !memcmp(&record, bytes, size) : records_are_damaged(&reader));
	return accepted;
}

static void a_scribbled_ring_is_refused(void **state)
{
	enum { SIZE = sizeof(struct command_record) };
	struct command_record sound = { { RECORD_COMMAND, SIZE }, COMMAND_TRANSFER, ON_DEVICE }, bad = sound;
	assert_true(is_accepted(&sound, SIZE));
	bad.detail = DIRECTIONS;
	assert_false(is_accepted(&bad, SIZE));
	assert_false(is_accepted(&(struct record_header){ RECORD_COMMAND, 8 }, 8));
	assert_false(is_accepted(&(struct record_header){ 999, 8 }, 8));
	assert_false(is_accepted(&(struct record_header){ RECORD_NAME, LONGEST_RECORD + 8 }, 8));
	struct stack_record stack = { { RECORD_STACK, sizeof(stack) }, .depth = 1 };
	assert_false(is_accepted(&stack, sizeof(stack)));
	start_reading();
	ring.ends.head += 2ULL * DEVICE_PIECES;
	assert_false(send_and_read(NULL, 0));
	assert_true(records_are_damaged(&reader));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drifting_device_clock_is_followed),
		cmocka_unit_test(commands_leave_in_the_order_of_their_calls),
		cmocka_unit_test(thinning_keeps_the_start_the_long_and_the_whole_span),
		cmocka_unit_test(activity_keeps_its_total_as_it_coarsens),
		cmocka_unit_test(energy_is_interpolated_and_survives_thinning),
		cmocka_unit_test(records_of_any_size_arrive_whole_or_not_at_all),
		cmocka_unit_test(a_scribbled_ring_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
