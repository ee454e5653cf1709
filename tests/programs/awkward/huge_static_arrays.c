// A static array fills the 2 GB that a jump reaches, and one function starts by naming its far end.
// build: gcc -O2 -g -no-pie {src} -o {out}
// calls: touch 500
#include <stdio.h>
#define FN __attribute__((noipa))
static char array[2140000000];
FN long touch(long i)
{
	return ++array[i] * 1000003L;
}
FN int last(void)
{
	return ++array[sizeof(array) - 1];
}
int main(void)
{
	long sum = 0;
	for (int i = 0; i < 500; i++)
		sum += touch(i) + last();
	printf("%ld\n", sum);
}
