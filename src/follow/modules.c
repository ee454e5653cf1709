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

bool mapping_is_nameless(const struct mapping *mapping)
{
	return !*mapping->path || ends_with(mapping->path, DELETED);
}

// The file offset that belongs at `address`, if that is among the code of the module that `part` is of.
static bool code_offset_at(const struct image *image, const struct mapping *part, uint64_t address,
			   uint64_t *offset)
{
	const uint64_t page = 4096;
	vec_each (mapped, &image->segments) {
		uint64_t bias = part->start - part->offset - (mapped->address - mapped->offset);
		if (part->offset < (mapped->offset & -page) ||
		    part->offset >= mapped->offset + mapped->file_size)
			continue;
		vec_each (code, &image->segments) {
			*offset = address - bias - (code->address - code->offset);
			if (code->executable && *offset >= (code->offset & -page) &&
			    *offset < code->offset + code->file_size)
				return true;
		}
	}
	return false;
}

static int compare_to_mapping(const void *address, const void *item)
{
	const struct mapping *mapping = item;
	return *(const uint64_t *)address < mapping->start ? -1 : *(const uint64_t *)address >= mapping->end;
}

struct mapping modules_origin(struct modules *modules, pid_t pid, const struct mappings *all,
			      const struct mapping *code)
{
	enum { MOST_PIECES = 3 }; // huge pages, and small ones on either side
	const struct mapping *list = all->list.items;
	const struct mapping *here =
		mapping_is_nameless(code) && list
			? bsearch(&code->start, list, all->list.count, sizeof(*list), compare_to_mapping)
			: NULL;
	for (int distance = -MOST_PIECES; here && distance <= MOST_PIECES; distance++) {
		size_t index = here - list + distance;
		if (index >= all->list.count || !list[index].inode || list[index].shared ||
		    list[index].inode == code->inode)
			continue;
		const struct module *module = modules_find(modules, pid, &list[index]);
		struct mapping origin = list[index];
		origin.start = code->start;
		origin.end = code->end;
		if (module && code_offset_at(module->image, &list[index], code->start, &origin.offset))
			return origin;
	}
	return *code;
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
