// A plugin with a constructor and a destructor is loaded, used and really unloaded five times.
// build: gcc -O2 -g -rdynamic {src} -o {out}
// build: gcc -O2 -g -shared -fPIC -DPLUGIN {src} -o {out}.so
// calls: plugin_start 5
// calls: plugin_stop 5
// calls: plugin_next 5005
// calls: host_note 10
#define FN __attribute__((noipa))
void host_note(int weight);
#ifdef PLUGIN
static long state = 100;
FN long plugin_next(void)
{
	return ++state;
}
FN __attribute__((constructor)) void plugin_start(void)
{
	host_note(plugin_next() == 101);
}
FN __attribute__((destructor)) void plugin_stop(void)
{
	host_note(state == 1101 ? 10 : 0);
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
static int notes;
FN void host_note(int weight)
{
	notes += weight;
}
int main(void)
{
	char path[4096] = "";
	long sum = 0;
	int gone = 0;
	if (readlink("/proc/self/exe", path, sizeof path - 4) < 0)
		return 2;
	strcat(path, ".so");
	for (int round = 0; round < 5; round++) {
		void *h = dlopen(path, round & 1 ? RTLD_NOW : RTLD_LAZY);
		if (!h)
			return 2;
		long (*next)(void) = dlsym(h, "plugin_next");
		for (int i = 0; i < 1000; i++)
			sum += next();
		dlclose(h);
		gone += !dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	}
	printf("sum %ld notes %d gone %d\n", sum, notes, gone);
	return !(sum == 3007500 && notes == 55 && gone == 5);
}
#endif
