// A plugin with an ifunc is loaded in two namespaces, and lists its own.
// build: gcc -O2 -g -pthread {src} -o {out}
// build: gcc -O2 -g -shared -fPIC -DPLUGIN {src} -o {out}.so
// calls: chosen 200
// calls: list 2
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define FN __attribute__((noipa))
#ifdef PLUGIN
FN static long chosen(long x)
{
	return 3 * x + 1;
}
static void *resolve(void)
{
	return chosen;
}
long plugged(long) __attribute__((ifunc("resolve")));
static int each(struct dl_phdr_info *i, size_t n, void *p)
{
	return strstr(i->dlpi_name, "ifunc.so") != NULL;
}
FN int forward(void)
{
	return dl_iterate_phdr(each, 0);
}
FN int list(void)
{
	return 2 * forward() - 1;
}
#else
int main(int argc, char **argv)
{
	char path[4096];
	long sum = 0;
	int seen = 0;
	sprintf(path, "%s.so", argv[0]);
	for (int k = 0; k < 2; k++) {
		void *h = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
		long (*f)(long) = dlsym(h, "plugged");
		for (int i = 0; i < 100; i++)
			sum += f(i);
		seen += ((int (*)(void))dlsym(h, "list"))();
	}
	printf("%ld %d\n", sum, seen);
	return sum != 29900 || seen != 2;
}
#endif
