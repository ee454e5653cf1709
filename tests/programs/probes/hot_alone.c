// hot_alone SECONDS [turns]: calls three tiny functions without pause, and nothing rarer; prints how often
// each. With `turns`, two of them take turns of some 50 ms.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TURN = 40000000 };

static volatile sig_atomic_t is_over;

__attribute__((noipa)) long scramble(long x)
{
	return x ^ x >> 3;
}

__attribute__((noipa)) long shift(long x)
{
	return x + 12345;
}

__attribute__((noipa)) long tiny(long x)
{
	return shift(scramble(x)) & 0xffffff;
}

static void stop(int signal)
{
	is_over = 1;
}

int main(int argc, char **argv)
{
	signal(SIGALRM, stop);
	alarm(atoi(argv[1]));
	long calls = 0;
	for (; !is_over && argc == 2; calls++)
		tiny(calls);
	for (; !is_over; calls += TURN) {
		for (long i = 0; i < TURN; i++)
			scramble(i);
		for (long i = 0; i < TURN; i++)
			shift(i);
	}
	printf("%ld\n", calls);
}
