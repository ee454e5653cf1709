// Real recursion 100000 frames deep on the default stack, with work done at the bottom.
// build: gcc -O2 -g {src} -o {out}
// calls: descend 300000
// calls: bottom 3
#include <stdio.h>
#define FN __attribute__((noipa))
static long entered;
FN long bottom(void)
{
	volatile long spin = 0;
	while (spin < 3000000)
		spin++;
	return spin;
}
FN long descend(long n)
{
	entered++;
	long below = n > 1 ? descend(n - 1) : bottom();
	__asm__ volatile("" : "+r"(below));
	return below + n;
}
int main(void)
{
	long sum = 0;
	for (int i = 0; i < 3; i++)
		sum += descend(100000);
	printf("sum %ld entered %ld\n", sum, entered);
	return !(sum == 15009150000 && entered == 300000);
}
