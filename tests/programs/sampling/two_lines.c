// Two threads run one function, each on a line of its own.
#include <pthread.h>
#include <time.h>

static void *work(void *is_second)
{
	struct timespec used = { 0 };
	while (used.tv_sec == 0 && used.tv_nsec < 300000000) {
		if (is_second)
			__asm__ volatile("mov $1000000, %%eax; 1: dec %%eax; jnz 1b" ::: "eax"); // second
		else
			__asm__ volatile("mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "ecx"); // first
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return NULL;
}

int main(void)
{
	pthread_t second;
	pthread_create(&second, NULL, work, &second);
	work(NULL);
	return pthread_join(second, NULL);
}
