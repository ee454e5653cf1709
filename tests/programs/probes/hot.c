// hot SECONDS: calls a tiny function without pause and a rare one now and then; prints both true counts.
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

int main(int argc, char **argv)
{
	long rounds = 0;
	for (double end = now() + atof(argv[1]); now() < end; rounds++)
		for (long i = 0; i < 100000; i++)
			tiny(i);
	printf("%ld %ld\n", rounds * 100000, rounds + 2);
}
