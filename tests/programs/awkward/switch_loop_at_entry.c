// A jump table leads back to the first instruction of its function.
// build: gcc -O2 -g -pthread -fno-pie -no-pie {src} -o {out}
// calls: token 1000
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
FN long token(const unsigned char *p, long a)
{
	for (;;)
		switch (*p++) {
		case 0:
			continue;
		case 1:
			return a + p[0];
		case 2:
			return a * p[0];
		case 3:
			return a - p[1];
		case 4:
			return a ^ p[2];
		case 5:
			return a << p[0];
		case 6:
			return a | p[3];
		default:
			return -1;
		}
}
int main(void)
{
	static const unsigned char text[] = { 0, 0, 0, 1, 7, 0, 0, 0 };
	long sum = 0;
	for (int i = 0; i < 1000; i++)
		sum += token(text, i);
	printf("%ld\n", sum);
	return sum != 506500;
}
