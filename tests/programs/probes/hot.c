// hot SECONDS [threads]: calls a tiny function without pause and a rare one now and then; prints both true
// counts. With `threads`, each round is a short thread's.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noipa)) long tiny(long x)
{
	return (x ^ x >> 3) + 12345;
}

__attribute__((noipa)) double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *one_round(void *unused)
{
	for (long i = 0; i < 100000; i++)
		tiny(i);
	return NULL;
}

int main(int argc, char **argv)
{
	long rounds = 0;
	pthread_t thread;
	for (double end = now() + atof(argv[1]); now() < end; rounds++)
		if (argc == 2)
			one_round(NULL);
		else if (pthread_create(&thread, NULL, one_round, NULL) || pthread_join(thread, NULL))
			return 1;
	printf("%ld %ld\n", rounds * 100000, rounds + 2);
}
