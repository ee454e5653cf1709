// __builtin_return_address(1) and a frame-pointer walk at -O0.
// build: gcc -O0 -g -rdynamic {src} -o {out}
// calls: inner 100
// calls: outer 100
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
static const char *name(void *pc)
{
	Dl_info i;
	return dladdr(pc, &i) && i.dli_sname ? i.dli_sname : "?";
}
FN void *grandparent(void)
{
	return __builtin_return_address(1);
}
FN void *walk(int n)
{
	void **fp = __builtin_frame_address(0);
	while (n--)
		fp = fp[0];
	return fp[1];
}
FN int inner(int i)
{
	return !strcmp(name(i & 1 ? grandparent() : walk(1)), "outer");
}
FN int outer(int i)
{
	return inner(i);
}
int main(void)
{
	int ok = 0;
	for (int i = 0; i < 100; i++)
		ok += outer(i);
	printf("%d\n", ok);
	return ok != 100;
}
