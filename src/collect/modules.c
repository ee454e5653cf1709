#include "collect/modules.h"

#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/text.h"
#include "profile/names.h"

#define DELETED " (deleted)"

static struct image *open_vdso(void)
{
	// Every 64-bit process has the same one, and its section headers come last.
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct image *image = NULL;
	if (header)
		error_free(image_from_memory(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
					     "[vdso]", &image));
	return image;
}

// A path to the very file that is mapped, which may have been replaced or deleted since.
static char *find_mapped_file(pid_t pid, const struct mapping *mapping, struct stat *status)
{
	char *candidates[] = {
		eformat("/proc/%d/root%s", pid, mapping->path),
		estrdup(mapping->path),
		eformat("/proc/%d/exe", pid),
		eformat("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end),
	};
	char *found = NULL;
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		if (!found && !stat(candidates[i], status) && status->st_ino == mapping->inode)
			found = take(candidates[i]);
		free(candidates[i]);
	}
	return found;
}

struct module *modules_find(struct modules *modules, pid_t pid, const struct mapping *mapping)
{
	bool vdso = !strcmp(mapping->path, "[vdso]");
	struct stat status = { 0 };
	scoped(mem) char *source = mapping->path[0] == '/' ? find_mapped_file(pid, mapping, &status) : NULL;
	if (!source && !vdso)
		return NULL;
	// An inode comes back when a program is rebuilt during the run.
	uint64_t identity[] = { status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
				status.st_mtim.tv_nsec };
	uint64_t key = hash_bytes(identity, sizeof(identity));
	const struct map_entry *known = map_find(&modules->by_file, key);
	if (known)
		return known->pointer;

	struct image *image = vdso ? open_vdso() : NULL;
	size_t length = strlen(mapping->path) - (ends_with(mapping->path, DELETED) ? strlen(DELETED) : 0);
	scoped(mem) char *path = estrndup(mapping->path, length);
	if (source)
		error_free(image_open_as(source, path, &image));
	struct module *module = image ? ecalloc(1, sizeof(*module)) : NULL;
	if (module)
		*module = (struct module){ .image = image, .profile = modules->profile };
	return map_insert(&modules->by_file, key)->pointer = module;
}

void drop_modules(struct modules *modules)
{
	map_each (entry, &modules->by_file) {
		struct module *module = entry->pointer;
		if (module) {
			image_close(module->image);
			free(module->function_ids);
		}
		free(module);
	}
	drop_map(&modules->by_file);
}

int64_t module_id(struct module *module)
{
	if (!module->id)
		module->id = profile_module(module->profile, module->image->path, module->image->build_id);
	return module->id;
}

int64_t module_function_id(struct module *module, const struct symbol *symbol)
{
	const struct symbols *symbols = image_symbols(module->image);
	if (!module->function_ids)
		module->function_ids = ecalloc(symbols->functions.count, sizeof(*module->function_ids));
	int64_t *id = &module->function_ids[symbol - symbols->functions.items];
	if (!*id) {
		scoped(mem) char *name = symbol_display_name(symbol);
		*id = profile_function(module->profile, module_id(module), symbol->address, name);
	}
	return *id;
}
