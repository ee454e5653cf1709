// Loads and unloads a plugin twice. Prints what a tool reads of its events, before and after.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

static int (*name_to_code)(const char *, uint32_t *);
static int (*read_counter)(uint32_t, long long *);

static void show(void)
{
	const char *names[] = { "plugin::runs", "plugin::twice", "plugin::values:MED" };
	for (int i = 0; i < 3; i++) {
		uint32_t id;
		long long value;
		if (name_to_code(names[i], &id) || read_counter(id, &value))
			printf("refused ");
		else
			printf("%lld ", i == 2 ? *(int *)value : value);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 2; i++) {
		void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
		if (!plugin)
			return puts(dlerror());
		name_to_code = dlsym(plugin, "sde_ti_name_to_code");
		read_counter = dlsym(plugin, "sde_ti_read_counter");
		((void (*)(void))dlsym(plugin, "run_plugin"))();
		show();
		dlclose(plugin);
		show();
	}
	return 0;
}
