// storm FORKS SECONDS: forks short children, and then one that works for so long and prints its calls of
// `step`. Fails unless each process still has its handler for faults.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sigjmp_buf recovery;
static volatile long total;

__attribute__((noipa)) void step(void)
{
	for (int i = 0; i < 2000; i++)
		total += i;
}

static void on_fault(int signal)
{
	siglongjmp(recovery, 1);
}

static int survives_fault(void)
{
	if (sigsetjmp(recovery, 1))
		return 1;
	raise(SIGSEGV);
	return 0;
}

static void work(double seconds)
{
	long calls = 0;
	while (clock() < seconds * CLOCKS_PER_SEC)
		for (int i = 0; i < 100; i++, calls++)
			step();
	printf("%ld\n", calls);
}

int main(int argc, char **argv)
{
	signal(SIGSEGV, on_fault);
	for (int left = atoi(argv[1]), status; left >= 0; left--) {
		if (!fork()) {
			if (!left)
				work(atof(argv[2]));
			exit(!survives_fault());
		}
		if (wait(&status) < 0 || status)
			return 1;
	}
	return !survives_fault();
}
