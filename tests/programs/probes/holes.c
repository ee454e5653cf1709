// Unmaps ranges of many sizes and maps them again, in a child of fork, and after threads have started and its
// input has ended. Prints how many it found taken.
//
// build: gcc -O2 -g -pthread {src} -o {out}
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOLES = 16, THREADS = 8, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static void *holes[HOLES];

static size_t size_of(int hole)
{
	return 4096UL << hole;
}

static int count_taken(void)
{
	int taken = 0;
	for (int i = 0; i < HOLES; i++)
		taken += mmap(holes[i], size_of(i), PROT_NONE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0) !=
			 holes[i];
	return taken;
}

static void *meet(void *barrier)
{
	pthread_barrier_wait(barrier);
	return NULL;
}

// Stacks from the C library would fill the holes.
static void run_threads(void)
{
	static char stacks[THREADS][1 << 16];
	pthread_t threads[THREADS];
	pthread_attr_t attributes;
	pthread_barrier_t barrier;
	pthread_attr_init(&attributes);
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		pthread_attr_setstack(&attributes, stacks[i], sizeof(stacks[i]));
		pthread_create(&threads[i], &attributes, meet, &barrier);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(void)
{
	for (int i = 0; i < HOLES; i++)
		holes[i] = mmap(NULL, size_of(i) + 4096, PROT_NONE, PRIVATE, -1, 0);
	for (int i = 0; i < HOLES; i++)
		munmap(holes[i], size_of(i));
	if (!fork())
		_exit(count_taken());
	run_threads();
	int status;
	if (wait(&status) < 0 || puts("ready") < 0 || fflush(stdout))
		return 1;
	while (!poll(&(struct pollfd){ 0, POLLIN }, 1, 0))
		free(realpath(".", NULL));
	return printf("%d %d\n", WEXITSTATUS(status), count_taken()) < 0;
}
