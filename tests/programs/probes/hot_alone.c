// hot_alone SECONDS: calls three tiny functions without pause, and nothing rarer; prints how often each.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
	for (; !is_over; calls++)
		tiny(calls);
	printf("%ld\n", calls);
}
