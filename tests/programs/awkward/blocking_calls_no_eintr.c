// A program with no signal handlers blocks in calls that are never restarted, while another thread
// computes. None of them may fail with EINTR or return early.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: block_once 25
// calls: compute 25
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#define FN __attribute__((noipa))
static atomic_int stop;
static int ep;
static long now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000 + t.tv_nsec;
}
FN void compute(void)
{
	for (volatile int i = 0; i < 200000; i++) {
	}
}
static void *background(void *arg)
{
	while (!stop) {
		for (volatile int i = 0; i < 200000; i++) {
		}
		nanosleep(&(struct timespec){ 0, 50000 }, NULL);
	}
	return NULL;
}
FN int block_once(int kind)
{
	struct timespec ts = { 0, 4000000 };
	struct epoll_event ev;
	sigset_t set;
	sigemptyset(&set), sigaddset(&set, SIGUSR1);
	switch (kind) {
	case 0:
		return nanosleep(&ts, NULL) == 0;
	case 1:
		return poll(NULL, 0, 4) == 0;
	case 2:
		return select(0, NULL, NULL, NULL, &(struct timeval){ 0, 4000 }) == 0;
	case 3:
		return epoll_wait(ep, &ev, 1, 4) == 0;
	default:
		return sigtimedwait(&set, NULL, &ts) == -1 && errno == EAGAIN;
	}
}
int main(void)
{
	pthread_t t;
	int good = 0;
	ep = epoll_create1(0);
	if (pthread_create(&t, NULL, background, NULL))
		return 2;
	for (int i = 0; i < 25; i++) {
		compute();
		long start = now();
		good += block_once(i % 5) && now() - start >= 4000000;
	}
	stop = 1;
	pthread_join(t, NULL);
	printf("undisturbed %d of 25\n", good);
	return good != 25;
}
