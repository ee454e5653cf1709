// Preloaded by `tare list events`. Its constructor runs after those of the program's libraries, calls
// the listing hooks that tare found, and ends the process unless tare wants to see what main registers.
#include <link.h>
#include <sde_lib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wire/sde.h"

// PAPI's Fortran module still declares this one.
static void *const papi_6_table[] = {
	papi_sde_init,
	papi_sde_register_counter,
	papi_sde_register_counter_cb,
	papi_sde_unregister_counter,
	papi_sde_describe_counter,
	papi_sde_add_counter_to_group,
	papi_sde_create_counter,
	papi_sde_inc_counter,
	papi_sde_create_recorder,
	papi_sde_record,
	papi_sde_reset_recorder,
	papi_sde_reset_counter,
	papi_sde_get_counter_handle,
};

// `context` is one line of SDE_HOOKS_VARIABLE. The program itself has an empty path.
static int call_hook_if_here(struct dl_phdr_info *module, size_t size, void *context)
{
	char *path;
	uintptr_t offset = strtoull(context, &path, 10);
	bool is_old = strtoul(path, &path, 10);
	if (strcmp(path + (*path == ' '), module->dlpi_name) != 0)
		return 0;
	papi_sde_fptr_struct_t table;
	POPULATE_SDE_FPTR_STRUCT(table);
	if (is_old)
		memcpy(&table, papi_6_table, sizeof(papi_6_table));
	((__typeof__(papi_sde_hook_list_events) *)(module->dlpi_addr + offset))(&table);
	return 1;
}

__attribute__((constructor)) static void list_events(void)
{
	const char *listed = getenv(SDE_HOOKS_VARIABLE);
	if (!listed)
		return;
	char *hooks = strdup(listed), *rest = NULL;
	unsetenv(SDE_HOOKS_VARIABLE); // The offsets mean nothing to another program.
	papi_sde_init(NULL);          // Takes the session's descriptor before main can close it.
	for (char *line = hooks ? strtok_r(hooks, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest))
		dl_iterate_phdr(call_hook_if_here, line);
	free(hooks);
	if (!getenv(SDE_RUN_VARIABLE))
		_exit(0);
}
