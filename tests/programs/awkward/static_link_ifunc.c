// A statically linked program whose ifunc resolver runs before libc has been initialised.
// build: gcc -O2 -g -static {src} -o {out}
// calls: choose_count 1
// calls: count_by_clearing 4096
// calls: compare 1000
#include <stdio.h>
#include <stdlib.h>
#define FN __attribute__((noipa))
static int resolved;
static volatile int prefer_clearing = 1;
FN int count_by_shifting(unsigned x)
{
	int n = 0;
	for (; x; x >>= 1)
		n += x & 1;
	return n;
}
FN int count_by_clearing(unsigned x)
{
	int n = 0;
	for (; x; x &= x - 1)
		n++;
	return n;
}
FN int (*choose_count(void))(unsigned)
{
	resolved++;
	return prefer_clearing ? count_by_clearing : count_by_shifting;
}
int count_bits(unsigned) __attribute__((ifunc("choose_count")));
FN int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}
int main(void)
{
	int bits = 0, ordered = 0;
	for (unsigned i = 0; i < 4096; i++)
		bits += count_bits(i);
	for (int i = 0; i < 1000; i++) {
		int pair[2] = { i + 1, i };
		qsort(pair, 2, sizeof *pair, compare);
		ordered += pair[0] == i;
	}
	printf("bits %d ordered %d resolved %d\n", bits, ordered, resolved);
	return !(bits == 24576 && ordered == 1000 && resolved == 1);
}
