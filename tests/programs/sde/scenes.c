// Publishes events as library "s", in the scene that its argument names.
// lint: -D_GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <sde_lib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static void *library, *steps, *sizes, *keys;
static long long total;
static double level = 2.5;
static char **arguments;

static long long answer(void *unused)
{
	return syscall(SYS_gettid) == getpid() ? 42 : -1;
}

static void add_callback(const char *name, papi_sde_fptr_t callback, void *argument)
{
	papi_sde_register_counter_cb(library, name, PAPI_SDE_INSTANT, PAPI_SDE_long_long, callback, argument);
}

static void publish(void)
{
	library = papi_sde_init("s");
	papi_sde_create_counter(library, "steps", PAPI_SDE_DELTA, &steps);
	papi_sde_register_counter(library, "total", PAPI_SDE_DELTA, PAPI_SDE_long_long, &total);
	papi_sde_register_counter(library, "level", PAPI_SDE_INSTANT, PAPI_SDE_double, &level);
	papi_sde_describe_counter(library, "level", "How high it stands");
	add_callback("answer", answer, NULL);
	papi_sde_add_counter_to_group(library, "steps", "both", PAPI_SDE_SUM);
	papi_sde_add_counter_to_group(library, "total", "both", PAPI_SDE_SUM);
	papi_sde_create_recorder(library, "sizes", sizeof(long long), papi_sde_compare_long_long, &sizes);
	papi_sde_create_counting_set(library, "keys", &keys);
}

// Records from, from + 1, ... and counts each value's last digit.
NOINLINE void work(long long from, long long count)
{
	for (long long value = from; value < from + count; value++) {
		int digit = (int)(value % 10);
		papi_sde_inc_counter(steps, 1);
		total += 2;
		papi_sde_record(sizes, sizeof(value), &value);
		papi_sde_counting_set_insert(keys, sizeof(digit), sizeof(digit), &digit, 0);
	}
}

static void plain(void)
{
	work(0, 1003);
}

static void many(void)
{
	work(0, 100001);
}

// Waits for a line from the test after each round.
static void paced(void)
{
	for (char line[8];; work(total / 2, 100)) {
		puts("ready");
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return;
	}
}

static void killed(void)
{
	plain();
	raise(SIGKILL);
}

static void *count(void *unused)
{
	for (int i = 0; i < 1000; i++)
		papi_sde_inc_counter(steps, 1);
	return NULL;
}

static void count_on_threads(void)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, count, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void forks(void)
{
	work(0, 100);
	count_on_threads();
	for (int i = 1; i <= 4; i++) {
		if (fork()) {
			wait(NULL);
		} else if (i <= 2) {
			work(100LL * i, 100);
			exit(0);
		} else if (i == 3) {
			count_on_threads();
			_exit(0);
		} else {
			execlp("true", "true", NULL);
		}
	}
	work(300, 100);
}

NOINLINE pid_t split(void)
{
	work(0, 10);
	pid_t child = fork();
	work(0, 1);
	return child;
}

static void splits(void)
{
	if (!split())
		_exit(0);
	wait(NULL);
}

static void crowd(void)
{
	for (int i = 0; i < 600; i++) {
		if (!fork()) {
			papi_sde_inc_counter(steps, 1);
			_exit(0);
		}
		wait(NULL);
	}
}

static void executes(void)
{
	papi_sde_inc_counter(steps, 7);
	total = 10;
	execl(arguments[0], arguments[0], "plain", NULL);
}

static void restarts(void)
{
	for (int i = 0; i < 3; i++) {
		work(10LL * i, 10);
		level = i;
		papi_sde_shutdown(library);
		if (i < 2)
			publish();
	}
	total = level = -1;
}

static void resets(void)
{
	work(0, 50000);
	papi_sde_reset_counter(steps);
	papi_sde_reset_recorder(sizes);
	work(7, 3);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static long long follow(void *pointer)
{
	return *(volatile long long *)pointer;
}

static long long take_mutex(void *unused)
{
	return pthread_mutex_lock(&mutex);
}

static long long say_called(void *unused)
{
	return puts("called");
}

static void say_handler(void)
{
	printf("handler %d\n", signal(SIGSEGV, SIG_IGN) == SIG_DFL);
}

static void hazards(void)
{
	static double not_a_number = NAN;
	long long local = 5, *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	papi_sde_register_counter(library, "unmapped", PAPI_SDE_INSTANT, PAPI_SDE_long_long, page);
	papi_sde_register_counter(library, "null", PAPI_SDE_INSTANT, PAPI_SDE_long_long, NULL);
	papi_sde_register_counter(library, "nan", PAPI_SDE_INSTANT, PAPI_SDE_double, &not_a_number);
	add_callback("crashes", follow, page);
	add_callback("hangs", take_mutex, NULL);
	add_callback("local", follow, &local);
	add_callback("after", answer, NULL);
	munmap(page, 4096);
	pthread_mutex_lock(&mutex);
	atexit(say_handler);
}

static void chatty(void)
{
	add_callback("chatty", say_called, NULL);
}

static long long *on_heap;

static void tear_down(void)
{
	total = 99;
	papi_sde_inc_counter(steps, 1);
	*on_heap = -1;
}

static void destructors(void)
{
	on_heap = malloc(sizeof(*on_heap));
	*on_heap = 7;
	atexit(tear_down);
	papi_sde_register_counter(library, "heap", PAPI_SDE_INSTANT, PAPI_SDE_long_long, on_heap);
	add_callback("through", follow, on_heap);
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void untyped(void)
{
	void *reals, *triples;
	papi_sde_create_recorder(library, "reals", sizeof(double), compare_doubles, &reals);
	papi_sde_create_recorder(library, "triples", 3, NULL, &triples);
	for (int i = 4; i > 0; i--)
		papi_sde_record(reals, sizeof(double), &(double){ i / 4.0 });
	papi_sde_record(triples, 3, "abc");
	papi_sde_counting_set_insert(keys, 8, 6, "hello\0\1\2", 3);
}

NOINLINE void descend(int depth)
{
	papi_sde_inc_counter(steps, 1);
	if (depth)
		descend(depth - 1);
	level += 0.5;
}

NOINLINE void outer(void)
{
	work(0, 10);
	descend(3);
}

static long long read_total(void *unused)
{
	return total;
}

static void nested(void)
{
	add_callback("seen", read_total, NULL);
	for (int i = 0; i < 5; i++)
		outer();
	papi_sde_inc_counter(steps, 1000);
}

static void scribbles(void)
{
	plain();
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	srandom((unsigned)strtoul(arguments[2], NULL, 10));
	while (fgets(line, sizeof(line), maps)) {
		char *after, *start = (char *)strtoul(line, &after, 16),
			     *end = (char *)strtoul(after + 1, NULL, 16);
		if (!strstr(line, "memfd:tare-sde"))
			continue;
		// Only where there is something to damage: the header, the first entries, and the heap.
		for (char *page = start; page < end; page += 4096) {
			unsigned char resident = 0;
			mincore(page, 4096, &resident);
			for (int i = 0; resident && i < 60; i++)
				page[random() % 1024] = (char)random(); // NOLINT(cert-msc*)
		}
	}
	_exit(0);
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                          \
	{                                                                                                    \
#name, name                                                                                  \
	}
	// clang-format off
	static const struct { const char *name; void (*play)(void); } scenes[] = {
		SCENE(plain), SCENE(many), SCENE(paced), SCENE(killed), SCENE(forks), SCENE(crowd), SCENE(executes),
		SCENE(restarts), SCENE(resets), SCENE(hazards), SCENE(chatty), SCENE(destructors), SCENE(untyped),
		SCENE(nested), SCENE(splits), SCENE(scribbles),
	};
	// clang-format on
	arguments = argv;
	publish();
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	return 2;
}
