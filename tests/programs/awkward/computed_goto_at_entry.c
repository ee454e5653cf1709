// A threaded interpreter whose first label is in the first bytes.
// build: gcc -Os -g -fno-pie -no-pie {src} -o {out}
// calls: interpret 1000
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
FN int interpret(const unsigned char *pc)
{
	static void *const ops[] = { &&step, &&done };
	int n = 0;
step:
	n++;
	goto *ops[*pc++];
done:
	return n;
}
int main(void)
{
	static const unsigned char code[] = { 0, 0, 0, 1 };
	long sum = 0;
	for (int i = 0; i < 1000; i++)
		sum += interpret(code);
	printf("%ld\n", sum);
	return sum != 4000;
}
