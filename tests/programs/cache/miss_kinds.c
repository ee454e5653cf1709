// Arrays whose misses in a 32 KiB cache of 8 ways are each of one kind. With PAD, the columns stop colliding.
#include <valgrind/callgrind.h>

#ifndef PAD
#define PAD 0
#endif
#define FN __attribute__((noipa))

_Alignas(4096) volatile double once[1 << 19], again[1 << 15], columns[64][512 + PAD], small[64];
_Alignas(64) volatile struct {
	double mass, rest[7];
} bodies[1 << 12];

FN static void sweep(const volatile double *array, int count)
{
	for (int i = 0; i < count; i++)
		(void)array[i];
}

int main(void)
{
#ifdef WARM_UP // which reuses `once` from afar, and does not count
	for (int round = 0; round < 4; round++)
		sweep(once, 1 << 19);
	CALLGRIND_ZERO_STATS;
	for (int round = 0; round < 30; round++)
		sweep(once, 1 << 15);
	return 0;
#endif
	sweep(once, 1 << 19);
	for (int round = 0; round < 100; round++) {
		sweep(again, 1 << 15);
		for (int i = 0; i < 256; i++)
			sweep(small, 64);
		for (int j = 0; j < 256; j++)
			for (int i = 0; i < 64; i++)
				(void)columns[i][j];
		for (int i = 0; i < 1 << 12; i++)
			(void)bodies[i].mass;
	}
}
