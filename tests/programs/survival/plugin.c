#ifndef NAME
#define NAME work
#define PADDING 1
#endif

const char padding[PADDING] = { 1 };

unsigned long NAME(unsigned long x, long rounds)
{
	for (long i = 0; i < rounds; i++)
		x = (x ^ x >> 29) * 0x9e3779b97f4a7c15UL + i;
	return x;
}
