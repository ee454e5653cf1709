// Asynchronous cancellation of threads that call small functions.
// build: gcc -O2 -g -pthread -fexceptions {src} -o {out}
// calls: tidy 30
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
static sem_t ready;
static int tidied;
FN void tidy(void *p)
{
	tidied++;
}
FN void spin(void)
{
	pthread_testcancel();
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, 0);
	sem_post(&ready);
	for (;;)
		run(100);
}
static void *body(void *p)
{
	pthread_cleanup_push(tidy, 0);
	spin();
	pthread_cleanup_pop(0);
	return p;
}
int main(void)
{
	for (int i = 0; i < 30; i++) {
		pthread_t t;
		pthread_create(&t, 0, body, 0);
		sem_wait(&ready);
		usleep(200);
		pthread_cancel(t);
		pthread_join(t, 0);
	}
	printf("%d\n", tidied);
	return tidied != 30;
}
