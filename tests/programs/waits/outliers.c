// `outliers CALLS WORK`: that many calls of `serve`, each of WORK steps. The one a third of the way through
// also sleeps for 150 ms, and the one at two thirds computes for 100 ms. It prints how long those two took,
// and when the second began.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FN __attribute__((noipa))

static volatile long sink;
static long calls, work;

static double seconds(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec + 1e-9 * time.tv_nsec;
}

FN static void flush_log(void)
{
	sink = usleep(150000);
}

FN static void rebuild_index(void)
{
	for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.1; seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

FN static void serve(long number)
{
	for (long i = 0; i < work; i++)
		sink++;
	if (number == calls / 3)
		flush_log();
	if (number == 2 * calls / 3)
		rebuild_index();
	sink = 0;
}

FN static double serve_range(long from, long to)
{
	double start = seconds(CLOCK_MONOTONIC);
	for (long number = from; number < to; number++)
		serve(number);
	return seconds(CLOCK_MONOTONIC) - start;
}

int main(int count, char **arguments)
{
	calls = atol(arguments[1]);
	work = atol(arguments[2]);
	serve_range(0, calls / 3);
	double sleeping = serve_range(calls / 3, calls / 3 + 1);
	double between = serve_range(calls / 3 + 1, 2 * calls / 3);
	double computing = serve_range(2 * calls / 3, 2 * calls / 3 + 1);
	serve_range(2 * calls / 3 + 1, calls);
	printf("%f %f %f\n", sleeping, computing, sleeping + between);
}
