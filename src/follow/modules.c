#include "follow/modules.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "binary/loaded.h"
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

// Only an administrator may open a library that has been replaced, as by an upgrade under a running server.
static struct image *open_in_memory(pid_t pid, const struct mapping *code, const char *path)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(pid, &mappings));
	uint64_t header = 0;
	vec_each (mapping, &mappings.list)
		if (mapping->inode == code->inode && mapping->offset == 0 && mapping->start <= code->start)
			header = mapping->start;
	scoped(fd) int memory = proc_open_memory(pid, O_RDONLY);
	struct image *image = NULL;
	error_free(image_from_process(memory, header, path, &image));
	return image;
}

struct module *modules_find(struct modules *modules, pid_t pid, const struct mapping *mapping)
{
	bool vdso = !strcmp(mapping->path, "[vdso]"), deleted = ends_with(mapping->path, DELETED);
	struct stat status;
	scoped(mem) char *source = mapping->path[0] == '/' ? find_mapped_file(pid, mapping, &status) : NULL;
	if (!source && !vdso && !(deleted && !mapping->shared))
		return NULL;
	// An inode comes back when a program is rebuilt during the run.
	const uint64_t place[] = { mapping->inode, mapping->start, mapping->end };
	uint64_t key = source ? file_identity(&status)
			      : hash_text(mapping->path) ^ (vdso ? 0 : hash_bytes(place, sizeof(place)));
	LOCKED(&modules->lock);
	const struct map_entry *known = map_find(&modules->by_file, key);
	if (known)
		return known->pointer;

	scoped(mem) char *path =
		estrndup(mapping->path, strlen(mapping->path) - (deleted ? strlen(DELETED) : 0));
	struct image *image = vdso ? open_vdso() : source ? NULL : open_in_memory(pid, mapping, path);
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
