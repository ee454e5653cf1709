// Parent and children each load the plugin after the fork.
// build: gcc -O2 -g -pthread {src} -o {out}
// build: gcc -O2 -g -shared -fPIC -DPLUGIN {src} -o {out}.so
// calls: plugged 1700
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#define FN __attribute__((noipa))
#ifdef PLUGIN
FN long plugged(long x)
{
	return 3 * x + 1;
}
#else
static char path[4096];
static long use(void *h)
{
	long (*f)(long) = dlsym(h, "plugged"), s = 0;
	for (int i = 0; i < 100; i++)
		s += f(i);
	return s;
}

int main(int argc, char **argv)
{
	sprintf(path, "%s.so", argv[0]);
	int bad = 0, status;
	for (int i = 0; i < 16; i++)
		if (!fork())
			_exit(use(dlopen(path, RTLD_NOW)) != 14950);
	bad += use(dlopen(path, RTLD_NOW)) != 14950;
	while (wait(&status) > 0)
		bad += status != 0;
	printf("%d\n", bad);
	return bad;
}
#endif
