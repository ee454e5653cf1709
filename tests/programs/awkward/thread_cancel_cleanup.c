// pthread_cancel and pthread_exit unwind nested frames and must run every cleanup handler in order.
// build: gcc -O2 -g -pthread -fexceptions {src} -o {out}
// calls: worker 20
// calls: nest 80
// calls: cleanup 80
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>
#define FN __attribute__((noipa))
static sem_t ready;
static long order;
FN void cleanup(void *digit)
{
	order = order * 10 + (long)digit;
}
FN void nest(long depth, long by_exit)
{
	pthread_cleanup_push(cleanup, (void *)depth);
	if (depth > 1)
		nest(depth - 1, by_exit);
	else {
		sem_post(&ready);
		if (by_exit)
			pthread_exit((void *)42);
		for (;;)
			pause();
	}
	pthread_cleanup_pop(0);
}
FN void *worker(void *by_exit)
{
	nest(4, (long)by_exit);
	return NULL;
}
int main(void)
{
	int good = 0;
	sem_init(&ready, 0, 0);
	for (long i = 0; i < 20; i++) {
		pthread_t t;
		void *result;
		order = 0;
		if (pthread_create(&t, NULL, worker, (void *)(i & 1)))
			return 2;
		sem_wait(&ready);
		if (!(i & 1))
			pthread_cancel(t);
		pthread_join(t, &result);
		good += order == 1234 && result == (i & 1 ? (void *)42 : PTHREAD_CANCELED);
	}
	printf("clean endings %d of 20\n", good);
	return good != 20;
}
