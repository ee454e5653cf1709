// Works on two threads and blocks on a third until its input closes. Then prints how many results were wrong,
// how many waits were interrupted, and whether its code is as it was.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FN __attribute__((noipa))

extern char __executable_start[], etext[];
static atomic_long wrong, interrupted;
static atomic_int stop;

FN long leaf(long x)
{
	return x * 3 + 1;
}

FN long middle(long x)
{
	return leaf(x) + leaf(x + 1);
}

// Long enough to be under way whenever tare leaves.
FN long batch(long x)
{
	for (long i = 0; i < 3000; i++)
		wrong += middle(x + i) != 6 * (x + i) + 5;
	return usleep(3000) + x;
}

static void *work(void *unused)
{
	for (long x = 0; !stop; x++)
		wrong += batch(x) != x;
	return NULL;
}

int main(void)
{
	static char code[1 << 16];
	size_t size = etext - __executable_start;
	memcpy(code, __executable_start, size);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_t threads[2];
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	puts("ready");
	fflush(stdout);
	while (epoll_wait(poller, &event, 1, -1) < 0)
		interrupted++;
	stop = 1;
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	printf("wrong %ld interrupted %ld changed %d\n", (long)wrong, (long)interrupted,
	       memcmp(code, __executable_start, size) != 0);
}
