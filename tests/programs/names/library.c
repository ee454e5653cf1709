// All the time is spent in a static function, in a call that is inlined.
static inline unsigned long mix(unsigned long x, long rounds)
{
	for (long i = 0; i < rounds; i++)
		x = (x ^ x >> 29) * 0x9e3779b97f4a7c15UL + i;
	return x;
}

static __attribute__((noipa)) unsigned long grind(unsigned long x, long rounds)
{
	return mix(x, rounds) + 1;
}

unsigned long work(unsigned long x, long rounds)
{
	return grind(x, rounds) + 1;
}
