// Prints what each operation of libsde costs, in nanoseconds of the calling thread's CPU time.
// With the argument "reader", a thread reads a counter and a recorder's count every millisecond.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <sde_lib.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// PAPI does not install a header for these.
int sde_ti_name_to_code(const char *name, uint32_t *id);
int sde_ti_read_counter(uint32_t id, long long *value);

#define COST_OF(count, ...)                                                                                  \
	({                                                                                                   \
		double start_ = now();                                                                       \
		for (long long i = 0; i < (count); i++) {                                                    \
			__VA_ARGS__;                                                                         \
		}                                                                                            \
		(now() - start_) / (count);                                                                  \
	})

enum { INCREMENTS = 2000000, VALUES = 1000000, KEYS = 30000, READS = 200000 };

static void *library, *counter;
static pthread_barrier_t both_ready;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void show(const char *operation, double nanoseconds)
{
	printf("%s\t%f\n", operation, nanoseconds);
}

static uint32_t id_of(const char *name)
{
	uint32_t id;
	if (sde_ti_name_to_code(name, &id))
		abort();
	return id;
}

static long long read_event(uint32_t id)
{
	long long value;
	if (sde_ti_read_counter(id, &value))
		abort();
	return value;
}

static void *keep_reading(void *unused)
{
	for (uint32_t steps = id_of("b::steps"), count = id_of("b::integers:CNT");; usleep(1000)) {
		read_event(steps);
		read_event(count);
	}
}

// Each of the two threads gets a core of its own.
static void *increment_in_parallel(void *cost)
{
	static _Atomic int next_core;
	cpu_set_t cores;
	sched_getaffinity(0, sizeof(cores), &cores);
	for (int core = 0, wanted = next_core++, seen = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &cores) && seen++ != wanted)
			CPU_CLR(core, &cores);
	sched_setaffinity(0, sizeof(cores), &cores);
	pthread_barrier_wait(&both_ready);
	*(double *)cost = COST_OF(INCREMENTS, papi_sde_inc_counter(counter, 1));
	return NULL;
}

static void measure_counters(void)
{
	show("increment", COST_OF(INCREMENTS, papi_sde_inc_counter(counter, 1)));
	pthread_t threads[2];
	double costs[2];
	pthread_barrier_init(&both_ready, NULL, 2);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, increment_in_parallel, &costs[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	show("increment, two threads", (costs[0] + costs[1]) / 2);
	if (read_event(id_of("b::steps")) != 3LL * INCREMENTS)
		abort();
}

static int compare_own_way(const void *a, const void *b)
{
	return (*(const long long *)a > *(const long long *)b) -
	       (*(const long long *)a < *(const long long *)b);
}

// Every number below VALUES once, shuffled.
static long long shuffled(long long i)
{
	return i * 618033 % VALUES;
}

static void measure_median(const char *operation, const char *name, const void *expected)
{
	void *median = NULL;
	show(operation, COST_OF(1, median = (void *)read_event(id_of(name))));
	if (memcmp(median, expected, 8) != 0)
		abort();
	free(median);
}

static void measure_recorders(void *integers)
{
	void *doubles, *own;
	papi_sde_create_recorder(library, "doubles", sizeof(double), papi_sde_compare_double, &doubles);
	papi_sde_create_recorder(library, "own", sizeof(long long), compare_own_way, &own);
	show("record", COST_OF(VALUES, papi_sde_record(integers, sizeof(i), &i)));
	for (long long i = 0; i < VALUES; i++) {
		papi_sde_record(doubles, sizeof(double), &(double){ (double)shuffled(i) });
		papi_sde_record(own, sizeof(i), &(long long){ shuffled(i) });
	}
	measure_median("median of a million sorted integers", "b::integers:MED", &(long long){ VALUES / 2 });
	measure_median("median of a million shuffled doubles", "b::doubles:MED", &(double){ VALUES / 2.0 });
	measure_median("median of a million, own comparison", "b::own:MED", &(long long){ VALUES / 2 });
}

static void measure_set(void)
{
	void *set;
	papi_sde_create_counting_set(library, "keys", &set);
	show("insert, up to 30,000 keys", COST_OF(KEYS, papi_sde_counting_set_insert(set, 8, 8, &i, 0)));
}

static long long read_variable(void *variable)
{
	return *(long long *)variable;
}

static void measure_reads(void)
{
	static long long variable;
	papi_sde_register_counter(library, "variable", PAPI_SDE_DELTA, PAPI_SDE_long_long, &variable);
	papi_sde_register_counter(library, "heap", PAPI_SDE_DELTA, PAPI_SDE_long_long,
				  calloc(1, sizeof(variable)));
	papi_sde_register_counter_cb(library, "callback", PAPI_SDE_DELTA, PAPI_SDE_long_long, read_variable,
				     &variable);
	papi_sde_add_counter_to_group(library, "variable", "group", PAPI_SDE_SUM);
	papi_sde_add_counter_to_group(library, "steps", "group", PAPI_SDE_SUM);
	const char *reads[][2] = { { "read a created counter", "b::steps" },
				   { "read a variable", "b::variable" },
				   { "read a variable on the heap", "b::heap" },
				   { "read a callback", "b::callback" },
				   { "read a group of two", "b::group" } };
	for (int k = 0; k < 5; k++) {
		uint32_t id = id_of(reads[k][1]);
		show(reads[k][0], COST_OF(READS, read_event(id)));
	}
}

int main(int argc, char **argv)
{
	void *integers;
	library = papi_sde_init("b");
	papi_sde_create_counter(library, "steps", PAPI_SDE_DELTA, &counter);
	papi_sde_create_recorder(library, "integers", sizeof(long long), papi_sde_compare_long_long,
				 &integers);
	pthread_t reader;
	if (argc > 1 && !strcmp(argv[1], "reader"))
		pthread_create(&reader, NULL, keep_reading, NULL);
	measure_counters();
	measure_recorders(integers);
	measure_set();
	measure_reads();
	return 0;
}
