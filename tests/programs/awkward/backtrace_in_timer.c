// A timer handler takes backtraces, which must all reach the outermost frame.
// build: gcc -O2 -g -pthread {src} -o {out}
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
#define FN __attribute__((noipa))
FN long work(long x)
{
	return 3 * x + 1;
}
static long run(int n)
{
	long s = 0;
	for (int i = 0; i < n; i++)
		s += work(i);
	return s;
}
static void *root;
static volatile int samples, lost;
// One shot at a time: where the handler takes longer than a period, main would never run again.
static void arm(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 0 }, { 0, 200 } }, 0);
}
static void tick(int s)
{
	void *pcs[64];
	int n = backtrace(pcs, 64);
	lost += pcs[n - 1] != root;
	if (++samples < 400)
		arm();
}
int main(void)
{
	void *pcs[64];
	root = pcs[backtrace(pcs, 64) - 1];
	signal(SIGALRM, tick);
	arm();
	while (samples < 400)
		run(100);
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", lost);
	return lost != 0;
}
