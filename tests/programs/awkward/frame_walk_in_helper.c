// The frame pointer is handed to a helper that walks it, as sanitizers and allocators do.
// build: gcc -O2 -g -pthread -fno-omit-frame-pointer -fno-optimize-sibling-calls -rdynamic {src} -o {out}
// calls: inner 100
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
FN void walk(void **fp, void **out, int n)
{
	for (int i = 0; i < n; i++, fp = fp[0])
		out[i] = fp[1];
}
FN int inner(void)
{
	void *pcs[2];
	walk(__builtin_frame_address(0), pcs, 2);
	return !strcmp(name(pcs[0]), "outer") && !strcmp(name(pcs[1]), "main");
}
FN int outer(void)
{
	return inner();
}
int main(void)
{
	int ok = 0;
	for (int i = 0; i < 100; i++)
		ok += outer();
	printf("%d\n", ok);
	return ok != 100;
}
