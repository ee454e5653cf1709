// Three quarters of mix's inlined time are under first_phase. It is also called through a pointer, 5 times.
#include <stdio.h>
#define INLINE static inline __attribute__((always_inline))

#ifdef LARGE // too large for its debug information to be read at once
__attribute__((used)) static const char ballast[1 << 20] = { 1 };
#endif

INLINE unsigned mix(unsigned x, long n)
{
	while (n--)
		x = (x ^ x >> 7) * 2654435761u + n;
	return x;
}

static unsigned (*volatile indirect)(unsigned, long) = mix;

__attribute__((noinline)) unsigned called(unsigned x)
{
	return mix(x, 30000000);
}
INLINE unsigned first_phase(unsigned x)
{
	return mix(x, 120000000) + called(x);
}
INLINE unsigned second_phase(unsigned x)
{
	return mix(x + 1, 50000000);
}

int main(int argc, char **argv)
{
	unsigned x = second_phase(first_phase(argc));
	for (int i = 0; i < 5; i++)
		x = indirect(x, 1000);
	printf("%u\n", x);
}
