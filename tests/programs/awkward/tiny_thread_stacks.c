// Threads with 16 KiB stacks fill 8 KiB of them and then call and compute with little room to spare.
// build: gcc -O2 -g -pthread {src} -o {out}
// calls: task 4
// calls: fill 32
// calls: leaf 4000
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noipa))
FN long leaf(long x)
{
	for (int i = 0; i < 5000; i++)
		__asm__ volatile("" : "+r"(x));
	return x + 1;
}
FN long fill(int depth)
{
	volatile char pad[1000];
	long sum = 0;
	for (int i = 0; i < 1000; i++)
		pad[i] = depth;
	if (depth > 1)
		sum = fill(depth - 1);
	else
		for (int i = 0; i < 1000; i++)
			sum += leaf(i);
	for (int i = 0; i < 1000; i++)
		sum += pad[i];
	return sum;
}
FN void *task(void *out)
{
	*(long *)out = fill(8);
	return NULL;
}
int main(void)
{
	pthread_attr_t attr;
	pthread_t t[4];
	long result[4], total = 0;
	pthread_attr_init(&attr);
	if (pthread_attr_setstacksize(&attr, 16384))
		return 2;
	for (int i = 0; i < 4; i++)
		if (pthread_create(&t[i], &attr, task, &result[i]))
			return 3;
	for (int i = 0; i < 4; i++)
		pthread_join(t[i], NULL), total += result[i];
	printf("total %ld\n", total);
	return total != 4 * 536500;
}
