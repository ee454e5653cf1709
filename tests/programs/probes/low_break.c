// low_break [sleeper]: at each line of input, calls `grow`, which takes the break past 2 GB and back.
// build: gcc -O2 -g -pthread -no-pie {src} -o {out}
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { STEP = 256 << 20, STEPS = 9 };

__attribute__((noipa)) int grow(void)
{
	long steps = 0;
	while (steps < STEPS && sbrk(STEP) != (void *)-1)
		steps++;
	sbrk(-steps * STEP);
	return steps == STEPS;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (argc > 1)
		pthread_create(&(pthread_t){ 0 }, NULL, sleep_for_ever, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (puts("ready"); getchar() != EOF;)
		puts(grow() ? "grown" : "stuck");
}
