// The ring, the pool and the bell that tare shares with programs.
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/random.h"
#include "unit.h"
#include "wire/bell.h"
#include "wire/pool.h"
#include "wire/ring.h"

enum { SLOTS = 2048, WRITERS = 4, WORDS = 5, NAP_MS = 10 };

// Each word is the same, unless the record is torn.
struct record {
	uint64_t writer, numbers[WORDS];
};

static struct {
	RING_OF(struct record, SLOTS) ring;
	struct bell news, room;
	_Atomic uint64_t committed[WRITERS];
} * shared;

static struct ring_reader reader;

#define the_ring ring_at(&shared->ring)

static int set_up(void **state)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	reader = (struct ring_reader){ 0 };
	return shared == MAP_FAILED;
}

static int tear_down(void **state)
{
	return munmap(shared, sizeof(*shared));
}

static void fill(const struct ring_claim *claim, uint64_t writer, uint64_t number)
{
	volatile struct record *record = claim->record;
	record->writer = writer;
	for (size_t i = 0; i < WORDS; i++)
		record->numbers[i] = number;
}

static bool write_record(uint64_t writer, uint64_t number)
{
	struct ring_claim claim;
	do {
		if (!ring_reserve(the_ring, &claim))
			return false;
		fill(&claim, writer, number);
	} while (!ring_commit(&claim));
	return true;
}

// Each writer's records must come whole, in order, and once.
static void read_all(uint64_t next[WRITERS])
{
	ring_look(&reader, the_ring);
	for (struct record record; ring_read(&reader, the_ring, &record); next[record.writer]++) {
		assert_in_range(record.writer, 0, WRITERS - 1);
		for (size_t i = 0; i < WORDS; i++)
			assert_int_equal(record.numbers[i], next[record.writer]);
	}
	assert_false(reader.is_damaged);
}

static uint64_t write_until_full(uint64_t number)
{
	while (write_record(0, number))
		number++;
	return number;
}

static void a_full_ring_refuses_until_it_is_read(void **state)
{
	uint64_t next[WRITERS] = { 0 };
	for (uint64_t lap = 1; lap <= 3; lap++) {
		assert_int_equal(write_until_full(next[0]), lap * SLOTS);
		read_all(next);
		assert_int_equal(next[0], lap * SLOTS);
		assert_false(ring_has_records(the_ring));
	}
}

static void a_reader_that_keeps_up_leaves_most_slots_untouched(void **state)
{
	enum { BATCH = 100 };
	uint64_t next[WRITERS] = { 0 }, written = 0, touched = 0;
	while (written < 20ULL * SLOTS) {
		for (int i = 0; i < BATCH; i++)
			assert_true(write_record(0, written++));
		ring_look(&reader, the_ring);
		assert_in_range(ring_used(the_ring), BATCH, SLOTS / 2);
		read_all(next);
	}
	assert_int_equal(next[0], written);
	for (size_t i = 0; i < SLOTS; i++)
		touched += shared->ring.slots[i].stamp != 0;
	assert_in_range(touched, BATCH, 2 * (RING_SLOTS_A_SWITCH + BATCH));
}

static void a_stopped_writer_is_overtaken_and_tears_nothing(void **state)
{
	uint64_t next[WRITERS] = { 0 };
	struct ring_claim stopped = { 0 };
	assert_true(ring_reserve(the_ring, &stopped));
	read_all(next);
	assert_int_equal(ring_used(the_ring), 1); // It holds nobody up yet.
	write_until_full(0);
	read_all(next);
	assert_int_equal(write_until_full(next[0]), 2 * (SLOTS - 1));
	fill(&stopped, 1, 0);
	assert_false(ring_commit(&stopped));
	read_all(next);
	assert_int_equal(next[0], 2 * (SLOTS - 1));
	assert_int_equal(next[1], 0);
	assert_int_equal(write_until_full(next[0]) - next[0], SLOTS); // Its slot is back in use.
}

static void stopped_writers_that_fill_the_ring_are_overtaken(void **state)
{
	static struct ring_claim claims[SLOTS];
	uint64_t next[WRITERS] = { 0 };
	for (size_t i = 0; i < SLOTS; i++)
		assert_true(ring_reserve(the_ring, &claims[i]));
	read_all(next);
	assert_false(ring_commit(&claims[0]));
	assert_false(write_record(0, 0));
	read_all(next);
	assert_true(write_record(0, 0));
	read_all(next);
	assert_int_equal(next[0], 1);
}

// Often gives up its core between reserve and commit, so that is where signals find it.
static _Noreturn void write_for_ever(uint64_t writer)
{
	alarm(60);
	for (uint64_t random = writer + 1;;) {
		struct ring_claim claim;
		for (uint32_t rings; rings = bell_rings(&shared->room), !ring_reserve(the_ring, &claim);)
			bell_wait(&shared->room, rings, NAP_MS);
		if (random_next(&random) % 512 == 0)
			usleep(50);
		fill(&claim, writer, shared->committed[writer]);
		if (ring_commit(&claim) && ++shared->committed[writer] % 64 == 0)
			bell_ring(&shared->news);
	}
}

static void signal_and_wait(pid_t pid, int signal)
{
	assert_int_equal(kill(pid, signal), 0);
	assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
}

static void read_until(uint64_t next[WRITERS], size_t writer, uint64_t count)
{
	for (uint32_t rings; rings = bell_rings(&shared->news), read_all(next), next[writer] < count;) {
		bell_ring(&shared->room);
		bell_wait(&shared->news, rings, NAP_MS);
	}
}

static void processes_that_are_stopped_and_killed_lose_nothing(void **state)
{
	uint64_t next[WRITERS] = { 0 };
	pid_t pids[WRITERS];
	for (size_t writer = 0; writer < WRITERS; writer++) {
		pids[writer] = fork();
		assert_true(pids[writer] >= 0);
		if (!pids[writer])
			write_for_ever(writer);
	}
	for (size_t victim = 0; victim < WRITERS - 1; victim++) {
		for (int round = 0; round < 8; round++) {
			signal_and_wait(pids[victim], SIGSTOP);
			read_until(next, WRITERS - 1, next[WRITERS - 1] + 2ULL * SLOTS);
			kill(pids[victim], SIGCONT);
			read_until(next, victim, next[victim] + SLOTS);
		}
		signal_and_wait(pids[victim], SIGKILL);
	}
	read_until(next, WRITERS - 1, next[WRITERS - 1] + 4ULL * SLOTS);
	signal_and_wait(pids[WRITERS - 1], SIGKILL);
	read_all(next);
	for (size_t writer = 0; writer < WRITERS; writer++) // A kill may come before the count.
		assert_in_range(next[writer] - shared->committed[writer], 0, 1);
}

static void garbage_holds_up_neither_side(void **state)
{
	uint64_t random = 1, next[WRITERS] = { 0 };
	const uint64_t stamps[] = { 0, 1, SLOTS, RING_OVERTAKEN, RING_GIVEN_BACK, UINT64_MAX / 3 };
	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < 4; i++)
			shared->ring.slots[random_next(&random) % SLOTS].stamp =
				stamps[random_next(&random) % COUNT_OF(stamps)];
		for (uint64_t left = random_next(&random) % SLOTS; left; left--)
			write_record(0, 0);
		shared->ring.ends.tail = round % 2 ? random_next(&random) : shared->ring.ends.tail;
		size_t count = 0;
		ring_look(&reader, the_ring);
		for (struct record record; ring_read(&reader, the_ring, &record);)
			assert_in_range(++count, 1, SLOTS);
	}
	assert_true(write_record(0, 0));
	read_all(next);
	assert_int_equal(next[0], 1);

	shared->ring.ends.head += SLOTS + 1;
	assert_false(write_record(0, 0) || ring_has_records(the_ring));
	ring_look(&reader, the_ring);
	assert_true(reader.is_damaged);
	assert_false(ring_read(&reader, the_ring, &(struct record){ 0 }));
}

static void a_ring_of_the_bell_is_never_missed(void **state)
{
	uint32_t rings = bell_rings(&shared->news);
	assert_false(bell_wait(&shared->news, rings, 1));
	bell_ring(&shared->news);
	assert_true(bell_wait(&shared->news, rings, UNTIL_WOKEN));
	pid_t ringer = fork();
	if (!ringer) {
		while (!shared->room.sleepers)
			sched_yield();
		bell_ring(&shared->room);
		_exit(0);
	}
	assert_true(bell_wait(&shared->room, 0, UNTIL_WOKEN));
	assert_int_equal(waitpid(ringer, NULL, 0), ringer);
}

static void the_pool_gives_the_lowest_that_is_free(void **state)
{
	enum { COUNT = 100 };
	_Atomic uint64_t taken[POOL_WORDS(COUNT)] = { 0 };
	for (uint32_t i = 0; i < COUNT + 2; i++)
		assert_int_equal(pool_take(taken, COUNT), i < COUNT ? i : COUNT);
	pool_free(taken, 70);
	pool_free(taken, 3);
	assert_int_equal(pool_take(taken, COUNT), 3);
	assert_int_equal(pool_take(taken, COUNT), 70);
}

#define ring_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	alarm(60);
	const struct CMUnitTest tests[] = {
		ring_test(a_full_ring_refuses_until_it_is_read),
		ring_test(a_reader_that_keeps_up_leaves_most_slots_untouched),
		ring_test(a_stopped_writer_is_overtaken_and_tears_nothing),
		ring_test(stopped_writers_that_fill_the_ring_are_overtaken),
		ring_test(processes_that_are_stopped_and_killed_lose_nothing),
		ring_test(garbage_holds_up_neither_side),
		ring_test(a_ring_of_the_bell_is_never_missed),
		cmocka_unit_test(the_pool_gives_the_lowest_that_is_free),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
