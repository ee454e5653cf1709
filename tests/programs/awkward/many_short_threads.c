// 2000 short-lived threads, eight at a time, each making only a few calls.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: task 2000
// calls: work 20000
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noipa))
FN long work(long id, int i)
{
	return id * 1000 + i;
}
FN void *task(void *id)
{
	long sum = 0;
	for (int i = 0; i < 10; i++)
		sum += work((long)id, i);
	return (void *)sum;
}
int main(void)
{
	long total = 0;
	pthread_attr_t attr;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	for (long base = 0; base < 2000; base += 8) {
		pthread_t t[8];
		void *result;
		for (int i = 0; i < 8; i++)
			if (pthread_create(&t[i], &attr, task, (void *)(base + i)))
				return 2;
		for (int i = 0; i < 8; i++)
			pthread_join(t[i], &result), total += (long)result;
	}
	printf("total %ld\n", total);
	return total != 19990090000;
}
