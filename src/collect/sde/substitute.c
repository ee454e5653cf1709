#include "collect/sde/substitute.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/environment.h"

static struct error *check_for_namesakes(const char *library_path)
{
	scoped(mem) char *folders = estrdup(library_path);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":;"));) {
		scoped(mem) char *path = eformat("%s/libsde.so", *folder ? folder : ".");
		struct linked_module module = linkage_examine(path);
		if (module.is_libsde && !module.defines_sde)
			return error_new("%s is not a library for software-defined events", path);
	}
	return NULL;
}

static void prepend(strings_t *environment, const char *name, const char *value)
{
	const char *list = environment_get(environment, name);
	scoped(mem) char *longer = list && *list ? eformat("%s:%s", value, list) : estrdup(value);
	environment_set(environment, name, longer);
}

static const char *our_libsde(void)
{
	static char *path;
	return path = path ?: file_in_private_lib("sde/libsde.so.1");
}

// One from another release of tare may not speak our protocol.
static bool is_replaced(const char *path)
{
	return !file_is_same(path, our_libsde()) && linkage_examine(path).defines_sde;
}

struct substitute sde_substitute(void)
{
	return (struct substitute){ our_libsde(), "libsde.so", is_replaced };
}

struct error *sde_substitute_by_path(strings_t *environment)
{
	scoped(mem) char *folder = file_in_private_lib("sde");
	if (access(our_libsde(), R_OK))
		return error_os(errno, "%s", our_libsde());
	if (strpbrk(folder, ":;$"))
		return error_new("a library path cannot hold %s", folder);
	const char *library_path = environment_get(environment, "LD_LIBRARY_PATH");
	TRY(library_path ? check_for_namesakes(library_path) : NULL);
	prepend(environment, "LD_LIBRARY_PATH", folder);
	return NULL;
}

static bool is_other_libsde(const struct linked_module *module)
{
	return module->is_libsde && module->defines_sde && !module->is_ours;
}

bool sde_substitute_is_bypassed(const struct linkage *linkage)
{
	vec_each (module, &linkage->modules)
		if (is_other_libsde(module))
			return true;
	return false;
}

bool sde_is_other_libsde(const char *path)
{
	struct linked_module module = linkage_examine(path);
	return is_other_libsde(&module);
}

bool sde_links_namesake(const struct linkage *linkage)
{
	vec_each (module, &linkage->modules)
		if (module->is_libsde && !module->defines_sde)
			return true;
	return false;
}

void sde_preload(strings_t *environment, const char *name)
{
	scoped(mem) char *folder = file_in_private_lib("sde");
	scoped(mem) char *path = strchr(folder, ' ') ? estrdup(name) : eformat("%s/%s", folder, name);
	environment_append(environment, "LD_PRELOAD", ':', path);
	// AddressSanitizer refuses to start behind a preloaded library, lest it replace malloc.
	prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
