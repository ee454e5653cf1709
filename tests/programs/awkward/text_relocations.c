// A library that is not position-independent, so the loader edits its code.
// build: gcc -Os -g -shared -fno-pic -mcmodel=large -Wl,-z,notext -DPLUGIN {src} -o {out}.so
// build: gcc -O2 -g {src} {out}.so -o {out}
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
#define TEN(M, p) M(p##0) M(p##1) M(p##2) M(p##3) M(p##4) M(p##5) M(p##6) M(p##7) M(p##8) M(p##9)
#define ALL(M) TEN(M, 1) TEN(M, 2) TEN(M, 3) TEN(M, 4)
#ifdef PLUGIN
#define DEFINE(n)                                                                                            \
	int value##n = n;                                                                                    \
	FN int get##n(void)                                                                                  \
	{                                                                                                    \
		return value##n;                                                                             \
	}
ALL(DEFINE)
#else
#define CALL(n)                                                                                              \
	{                                                                                                    \
		int get##n(void);                                                                            \
		sum += get##n();                                                                             \
	}
int main(void)
{
	int sum = 0;
	ALL(CALL) printf("%d\n", sum);
	return sum != 1180;
}
#endif
