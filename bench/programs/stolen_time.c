// stolen_time THREADS SECONDS: each thread watches the clock from under a few frames, and adds up the short
// gaps in which something else had its core. Prints the share of its time that the worst thread lost so.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SHORTEST_GAP_S 1e-6
#define LONGEST_GAP_S 2e-3 // a longer one is another program's turn

enum { MOST_THREADS = 64, DEPTH = 30 };

static double seconds;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((noinline)) static void watch(int depth, double *share)
{
	volatile char frame[128];
	frame[0] = 0;
	if (depth) {
		watch(depth - 1, share);
		frame[1] = frame[0];
		return;
	}
	double before = now(), end = before + seconds, lost = 0;
	while (before < end) {
		double gap = now() - before;
		lost += gap > SHORTEST_GAP_S && gap < LONGEST_GAP_S ? gap : 0;
		before += gap;
	}
	*share = lost / seconds;
}

static void *run(void *share)
{
	watch(DEPTH, share);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > MOST_THREADS)
		return 2;
	seconds = strtod(argv[2], NULL);
	pthread_t threads[MOST_THREADS];
	double shares[MOST_THREADS], worst = 0;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, &shares[i]);
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		worst = shares[i] > worst ? shares[i] : worst;
	}
	printf("%f\n", worst);
}
