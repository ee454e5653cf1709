// A switch compiled to a jump table, with rare cases moved to a .cold part that jumps back or returns.
// build: gcc -O2 -g -freorder-blocks-and-partition {src} -o {out}
// calls: dispatch 10000
// calls: complain 2000
// calls: adjust 1000
#include <stdio.h>
#define FN __attribute__((noipa))
static long complaints;
FN __attribute__((cold)) void complain(long weight)
{
	complaints += weight;
}
FN long adjust(long x)
{
	return x + 1000;
}
FN long dispatch(int op, long x)
{
	long r;
	switch (op) {
	case 0:
		r = x + 1;
		break;
	case 1:
		r = x * 3;
		break;
	case 2:
		r = x ^ 5;
		break;
	case 3:
		r = x << 2;
		break;
	case 4:
		r = adjust(x) - x;
		break;
	case 5:
		r = x / 3;
		break;
	case 6:
		complain(1);
		r = -x;
		break;
	case 7:
		r = x * x;
		break;
	case 8:
		r = x % 7;
		break;
	default:
		complain(100);
		return -1;
	}
	return r * 2 + op;
}
int main(void)
{
	static const long want[10] = { 26, 73, 20, 99, 2004, 13, -18, 295, 18, -1 };
	int good = 0;
	for (int i = 0; i < 10000; i++)
		good += dispatch(i % 10, 12) == want[i % 10];
	printf("good %d complaints %ld\n", good, complaints);
	return !(good == 10000 && complaints == 101000);
}
