// One thread calls _exit while others are still making calls or are blocked inside open frames.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: counted 30000
// calls: runner 3
// calls: leave 1
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>
#define FN __attribute__((noipa))
static atomic_long sum;
static pthread_barrier_t finished;
FN void counted(long i)
{
	sum += i;
}
FN long endless(long x)
{
	return x * 1103515245 + 12345;
}
FN void leave(void)
{
	printf("sum %ld\n", (long)sum);
	fflush(stdout);
	_exit(sum != 149985000);
}
FN void *runner(void *id)
{
	for (int i = 0; i < 10000; i++)
		counted(i);
	pthread_barrier_wait(&finished);
	if (!id)
		usleep(5000), leave();
	for (long x = 0;; sched_yield())
		for (int i = 0; i < 100; i++)
			x = endless(x & 0xffff);
}
int main(void)
{
	pthread_t t;
	pthread_barrier_init(&finished, NULL, 3);
	for (long i = 0; i < 3; i++)
		if (pthread_create(&t, NULL, runner, (void *)i))
			return 2;
	for (;;)
		pause();
}
