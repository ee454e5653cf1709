// Two phases, a pause apart: the first stays in the cache, and the second misses it at every read.
#include <time.h>
#include <unistd.h>

enum { LINE = 64, SMALL = 1 << 12, LARGE = 1 << 22, PHASE_MS = 1000, PAUSE_US = 2000000 };

static volatile char bytes[LARGE];

static long now_ms(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return 1000 * time.tv_sec + time.tv_nsec / 1000000;
}

__attribute__((noinline)) static void first(void)
{
	for (int i = 0; i < LARGE; i += LINE)
		bytes[i % SMALL]; // first reads
}

__attribute__((noinline)) static void second(void)
{
	for (int i = 0; i < LARGE; i += LINE)
		bytes[i]; // second reads
}

int main(void)
{
	for (long end = now_ms() + PHASE_MS; now_ms() < end;)
		first();
	usleep(PAUSE_US);
	for (long end = now_ms() + PHASE_MS; now_ms() < end;)
		second();
}
