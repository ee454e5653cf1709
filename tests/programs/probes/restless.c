// restless HABIT: works and keeps up a habit until its input closes: it calls system(), starts threads, or
// takes signals. Then prints how many results were wrong, and its longest pause in seconds.
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>

#define FN __attribute__((noipa))

static _Atomic long wrong;

FN long leaf(long x)
{
	return x * 3 + 1;
}

FN void *batch(void *unused)
{
	for (long i = 0; i < 20000; i++)
		wrong += leaf(i) != 3 * i + 1;
	return NULL;
}

static void on_alarm(int number)
{
	batch(NULL);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGALRM, on_alarm);
	if (!strcmp(argv[1], "signals"))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	puts("ready");
	fflush(stdout);
	double longest = 0;
	for (double last = now(); poll(&(struct pollfd){ 0, POLLIN }, 1, 0) <= 0; last = now()) {
		pthread_t thread;
		if (!strcmp(argv[1], "system"))
			wrong += system("/bin/true") != 0;
		else if (!strcmp(argv[1], "threads"))
			wrong += pthread_create(&thread, NULL, batch, NULL) || pthread_join(thread, NULL);
		batch(NULL);
		sigset_t blocked;
		wrong += sigprocmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, SIGTERM);
		longest = now() - last > longest ? now() - last : longest;
	}
	printf("%ld %.4f\n", (long)wrong, longest);
}
