// A library of PAPI 6's time: weak stubs in the place of libsde, and a hook that takes the old table.
#include <stddef.h>

struct table {
	void *(*init)(const char *);
	int (*register_counter)(void *, const char *, int, int, void *);
	void *register_fp_counter, *unregister_counter;
	int (*describe_counter)(void *, const char *, const char *);
};

__attribute__((weak)) void *papi_sde_init(const char *name)
{
	return NULL;
}

__attribute__((weak)) int papi_sde_register_fp_counter(void)
{
	return 0;
}

void *papi_sde_hook_list_events(struct table *table)
{
	void *library = table->init("old");
	table->register_counter(library, "count", 0, 0, NULL);
	table->describe_counter(library, "count", "Still works");
	return library;
}
