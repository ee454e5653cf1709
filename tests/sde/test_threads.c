// libsde under threads, signals and fork. It also runs under ThreadSanitizer.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader.h"

enum { THREADS = 4, ROUNDS = 20000 };

static void *counter, *recorder, *set;
static _Atomic bool stopping;

struct team {
	pthread_t threads[THREADS];
};

static struct team start_team(void *(*work)(void *))
{
	struct team team;
	stopping = false;
	for (uintptr_t i = 0; i < THREADS; i++)
		assert_ok(pthread_create(&team.threads[i], NULL, work, (void *)i));
	return team;
}

static void join_team(struct team team)
{
	stopping = true;
	for (unsigned i = 0; i < THREADS; i++)
		assert_ok(pthread_join(team.threads[i], NULL));
}

static void make_events(void)
{
	counter = make_counter("c");
	recorder = make_recorder("r", sizeof(long long), papi_sde_compare_long_long);
	set = make_set("s");
}

static void produce(long long value)
{
	long long key = value % 100;
	papi_sde_inc_counter(counter, 1);
	papi_sde_record(recorder, sizeof(value), &value);
	papi_sde_counting_set_insert(set, sizeof(key), sizeof(key), &key, 0);
}

static void *produce_rounds(void *number)
{
	for (long long i = 0; i < ROUNDS; i++)
		produce((long long)(uintptr_t)number * ROUNDS + i);
	return NULL;
}

static void *produce_until_stopped(void *unused)
{
	for (long long i = 0; !stopping; i++) {
		produce(i);
		if (i % 64 == 0)
			usleep(100);
	}
	return NULL;
}

static void read_everything(void)
{
	free(read_pointer("t::r"));
	free(read_pointer("t::r:MED"));
	read_set_totals("t::s");
}

static void threads_lose_nothing_while_a_tool_reads(void **state)
{
	make_events();
	struct team team = start_team(produce_rounds);
	for (long long i = 0, last = 0; i < 20; i++) {
		long long now = read_integer("t::c");
		assert_in_range(now, last, THREADS * ROUNDS);
		last = now;
		read_everything();
	}
	join_team(team);
	assert_int_equal(read_integer("t::c"), THREADS * ROUNDS);
	assert_int_equal(read_integer("t::r:CNT"), THREADS * ROUNDS);
	assert_int_equal(read_set_totals("t::s").count, THREADS * ROUNDS);
	long long *values = read_pointer("t::r"), seen[THREADS] = { 0 };
	for (int i = 0; i < THREADS * ROUNDS; i++)
		assert_int_equal(values[i] % ROUNDS, seen[values[i] / ROUNDS]++);
	free(values);
}

static void *churn_set(void *unused)
{
	for (long long i = 1; !stopping; i++) {
		long long gone = i - 1;
		papi_sde_counting_set_insert(set, sizeof(i), sizeof(i), &i, 0);
		papi_sde_counting_set_remove(set, sizeof(gone), &gone, 0);
	}
	return NULL;
}

// The lone writer uses no atomic instruction, so this is where a missing fence would show.
static void a_reader_excludes_the_lone_writer(void **state)
{
	set = make_set("s");
	pthread_t writer;
	stopping = false;
	assert_ok(pthread_create(&writer, NULL, churn_set, NULL));
	while (!read_set_totals("t::s").members)
		sched_yield();
	for (int i = 0; i < 2000; i++)
		assert_in_range(read_set_totals("t::s").members, 1, 2);
	stopping = true;
	assert_ok(pthread_join(writer, NULL));
}

static pthread_key_t late_key;

static void count_at_thread_exit(void *unused)
{
	papi_sde_inc_counter(counter, 1000);
}

static void *count_and_exit(void *unused)
{
	pthread_setspecific(late_key, &late_key);
	papi_sde_inc_counter(counter, 1);
	return NULL;
}

static void thread_exit_loses_no_increment(void **state)
{
	make_events();
	assert_ok(pthread_key_create(&late_key, count_at_thread_exit));
	for (int i = 0; i < 50; i++)
		join_team(start_team(count_and_exit));
	assert_int_equal(read_integer("t::c"), 50 * THREADS * 1001);
}

static bool child_sees_everything(long long before)
{
	long long counted = read_integer("t::c"), recorded = read_integer("t::r:CNT");
	size_t inserted = read_set_totals("t::s").count;
	produce(1);
	return counted >= before && read_integer("t::c") == counted + 1 &&
	       read_integer("t::r:CNT") == recorded + 1 && read_set_totals("t::s").count == inserted + 1;
}

static void a_child_inherits_every_threads_work(void **state)
{
	make_events();
	struct team team = start_team(produce_until_stopped);
	for (int i = 0; i < 10; i++) {
		long long before = read_integer("t::c");
		pid_t child = fork();
		if (!child)
			_exit(!child_sees_everything(before));
		int status;
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
	}
	join_team(team);
	assert_int_equal(read_integer("t::c"), read_integer("t::r:CNT"));
}

static void handles_may_be_used_while_their_events_come_and_go(void **state)
{
	make_events();
	void *first_counter = counter;
	struct team team = start_team(produce_until_stopped);
	for (int i = 0; i < 300; i++) {
		assert_ok(papi_sde_shutdown(library));
		papi_sde_init("t");
		assert_ptr_equal(make_counter("c"), first_counter);
		make_recorder("r", sizeof(long long), papi_sde_compare_long_long);
		make_set("s");
		assert_ok(papi_sde_reset_recorder(recorder));
		read_everything();
	}
	join_team(team);
	long long before = read_integer("t::c");
	produce(1);
	assert_int_equal(read_integer("t::c"), before + 1);
}

static _Atomic uint32_t watched_id;
static _Atomic unsigned stale_reads;

static long long check_alive(void *alive)
{
	stale_reads += !*(bool *)alive;
	return 0;
}

static void *read_until_stopped(void *unused)
{
	for (long long value; !stopping; sched_yield())
		sde_ti_read_counter(watched_id, &value);
	return NULL;
}

static void unregistering_waits_for_readers(void **state)
{
	struct team team = start_team(read_until_stopped);
	for (int i = 0; i < 300; i++) {
		bool *alive = malloc(sizeof(*alive));
		*alive = true;
		assert_ok(papi_sde_register_counter_cb(library, "cb", 0, PAPI_SDE_int, check_alive, alive));
		watched_id = id_of("t::cb");
		usleep(10);
		assert_ok(papi_sde_unregister_counter(library, "cb"));
		*(volatile bool *)alive = false;
		free(alive);
	}
	join_team(team);
	assert_int_equal(stale_reads, 0);
}

static _Atomic long long ticks, records_in_handler;

static void on_tick(int signal)
{
	long long value;
	papi_sde_inc_counter(counter, 1);
	if (sde_ti_read_counter(watched_id, &value) == SDE_OK)
		ticks++;
	records_in_handler += papi_sde_record(recorder, sizeof(value), &value) == SDE_OK;
	if (ticks == 100) // Where a signal takes longer than a period, nothing else would run.
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void a_signal_handler_may_count_and_read(void **state)
{
	make_events();
	watched_id = id_of("t::c");
	assert_ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL));
	assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL));
	long long own = 0;
	for (; ticks < 100; own++) {
		papi_sde_inc_counter(counter, 1);
		papi_sde_record(recorder, sizeof(own), &own);
	}
	assert_true(signal(SIGALRM, SIG_IGN) != SIG_ERR);
	assert_int_equal(read_integer("t::c"), own + ticks);
	assert_int_equal(read_integer("t::r:CNT"), own + records_in_handler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sde_test(threads_lose_nothing_while_a_tool_reads),
		sde_test(a_reader_excludes_the_lone_writer),
		sde_test(thread_exit_loses_no_increment),
		sde_test(a_child_inherits_every_threads_work),
		sde_test(handles_may_be_used_while_their_events_come_and_go),
		sde_test(unregistering_waits_for_readers),
		sde_test(a_signal_handler_may_count_and_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
