// sharing apart|padded|together|in-turn: two threads count. They hand over often, so that they alternate on
// any machine, but never by a system call.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(64) atomic_int rounds[2][16];
static atomic_long *counts;
static int distance;

static void *count(void *argument)
{
	long me = (long)argument;
	for (int round = 1; round <= 12; round++) {
		for (int i = 0; i < 100000; i++)
			counts[8 + me * distance]++; // the line
		rounds[me][0] = round;
		while (rounds[!me][0] < round)
			__builtin_ia32_pause();
	}
	return NULL;
}

__attribute__((noipa)) static void make_counts(void)
{
	counts = aligned_alloc(64, 256);
}

int main(int argc, char **argv)
{
	distance = !strcmp(argv[1], "padded") ? 8 : strcmp(argv[1], "together") != 0;
	make_counts();
	int in_turn = !strcmp(argv[1], "in-turn");
	if (in_turn)
		rounds[1][0] = 1000;
	pthread_t threads[2];
	pthread_create(&threads[0], NULL, count, (void *)0);
	if (in_turn)
		pthread_join(threads[0], NULL);
	pthread_create(&threads[1], NULL, count, (void *)1);
	pthread_join(threads[1], NULL);
	if (!in_turn)
		pthread_join(threads[0], NULL);
}
