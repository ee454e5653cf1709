// Calls functions with known arguments, some of them bad pointers, from two threads and a child process.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline, weak))
#else
#define FUNCTION __attribute__((noipa))
#endif

struct large {
	long words[4];
};

FUNCTION double refine(double tolerance, int level, float ratio)
{
	return tolerance * level * ratio;
}
FUNCTION long look(const char *name, const short *count)
{
	return name != (const char *)count;
}
FUNCTION struct large seventh(long a, long b, long c, long d, long e, unsigned char f, int g)
{
	return (struct large){ { a + b + c + d + e + f + g } };
}
FUNCTION long each(long value)
{
	return value * 3 + 1;
}

static void *work(void *sum)
{
	for (int i = 0; i < 3000; i++)
		*(double *)sum += refine(i % 2 ? 0.1 : 1e-9, i % 3 ? -4 : 9, 0.3f);
	return NULL;
}

int main(void)
{
	double sums[2] = { 0 };
	pthread_t thread;
	pthread_create(&thread, NULL, work, sums);
	work(sums + 1);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(refine(0.1, 9, 0.3f) < 0);
	wait(NULL);

	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(pages, 'x', 4096);
	mprotect(pages + 4096, 4096, PROT_NONE);
	short count = -7;
	long total = look("alpha", &count) + look("alpha", &count) + look(pages, &count);
	total +=
		look(NULL, NULL) + look(pages + 4090, (short *)(pages + 4095)) + look((char *)-1, (short *)8);
	total += seventh(1, 2, 3, 4, 5, 200, -70).words[0];
	for (long i = 0; i < 5000; i++)
		total += each(i % 2500);
	printf("%g %g %ld\n", sums[0], sums[1], total);
}
