// build: gcc -O2 -fno-asynchronous-unwind-tables -fno-optimize-sibling-calls {src} -o {out}
// As PoCL compiles kernels: frames on the stack, with neither unwind tables nor a frame pointer.
#include <time.h>

static __attribute__((noipa)) long builtin(long x)
{
	volatile long spilled[8];
	for (int i = 0; i < 100000; i++)
		spilled[i % 8] = x = x * 31 + i;
	return spilled[0];
}

static __attribute__((noipa)) long kernel(long x)
{
	for (int i = 0; i < 10; i++)
		x += builtin(x + i);
	return x;
}

int main(void)
{
	for (long x = 0; clock() < CLOCKS_PER_SEC / 3;)
		x = kernel(x);
	return 0;
}
