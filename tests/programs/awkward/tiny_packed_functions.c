// Functions of one to four bytes lie back to back without padding; they are called directly and by pointer.
// build: gcc -Os -g -fcf-protection=none -fno-toplevel-reorder -falign-functions=1 {src} -o {out}
// calls: nothing 1000
// calls: zero 2000
// calls: same 2000
// calls: forward 1000
// calls: successor 3000
// calls: twice 2000
#include <stdio.h>
#define FN __attribute__((noipa))
FN void nothing(void)
{
}
FN int zero(int x)
{
	return 0;
}
FN int same(int x)
{
	return x;
}
FN int successor(int x)
{
	return x + 1;
}
FN int forward(int x)
{
	return successor(x);
}
FN int twice(int x)
{
	return x + x;
}
static int (*volatile table[])(int) = { zero, same, successor, twice };
int main(void)
{
	long direct = 0, indirect = 0;
	for (int i = 0; i < 1000; i++) {
		nothing();
		direct += zero(i) + same(i) + successor(i) + forward(i) + twice(i);
		for (int k = 0; k < 4; k++)
			indirect += table[k](i);
	}
	printf("direct %ld indirect %ld\n", direct, indirect);
	return !(direct == 2499500 && indirect == 1999000);
}
