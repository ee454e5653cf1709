// A long chain of direct and indirect tail calls must run in constant stack space.
// build: gcc -O2 -g {src} -o {out}
// calls: ping 100001
// calls: pong 100000
// calls: finish 1
// calls: parse 1000
#include <stdio.h>
#include <stdlib.h>
#define FN __attribute__((noipa))
static char *last_frame;
long pong(long n, long acc);
static long (*volatile next)(long, long);
FN long finish(long acc)
{
	last_frame = __builtin_frame_address(0);
	return acc;
}
FN long ping(long n, long acc)
{
	return n ? pong(n - 1, acc + n) : finish(acc);
}
FN long pong(long n, long acc)
{
	return next(n - 1, acc + 2 * n);
}
FN long parse(const char *s)
{
	return strtol(s, NULL, 16);
}
int main(void)
{
	next = ping;
	long acc = ping(200000, 0), parsed = 0;
	int flat = labs((char *)__builtin_frame_address(0) - last_frame) < 4096;
	for (int i = 0; i < 1000; i++)
		parsed += parse("ff");
	printf("acc %ld parsed %ld flat %d\n", acc, parsed, flat);
	return !(acc == 30000100000 && parsed == 255000 && flat);
}
