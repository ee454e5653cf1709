#include "follow/modules.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "binary/demangle.h"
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

static bool has_inode(const char *path, uint64_t inode)
{
	struct stat status;
	return !stat(path, &status) && status.st_ino == inode;
}

// A memfd has no other name.
static char *find_open_file(pid_t pid, const struct mapping *mapping)
{
	scoped(mem) char *pattern = eformat("/proc/%d/fd/*", pid);
	glob_t links = { 0 };
	char *found = NULL;
	glob(pattern, GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc && !found; i++) {
		char target[PATH_MAX] = "";
		if (readlink(links.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
		    starts_with(target, mapping->path) && has_inode(links.gl_pathv[i], mapping->inode))
			found = estrdup(links.gl_pathv[i]);
	}
	globfree(&links);
	return found;
}

// A path to the very file that is mapped, which may have been replaced or deleted since.
static char *find_mapped_file(pid_t pid, const struct mapping *mapping)
{
	char *candidates[] = {
		eformat("/proc/%d/root%s", pid, mapping->path),
		estrdup(mapping->path),
		eformat("/proc/%d/exe", pid),
		eformat("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end),
	};
	char *found = NULL;
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		if (!found && has_inode(candidates[i], mapping->inode))
			found = take(candidates[i]);
		free(candidates[i]);
	}
	return found || mapping->shared ? found : find_open_file(pid, mapping);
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

static char *without_suffix(const char *path)
{
	return estrndup(path, strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0));
}

static struct module *new_module(struct modules *modules, struct image *image)
{
	struct module *module = image ? ecalloc(1, sizeof(*module)) : NULL;
	if (module)
		*module = (struct module){ .image = image, .profile = modules->profile };
	return module;
}

static struct module *open_file(struct modules *modules, const char *source, const char *path)
{
	struct stat status;
	if (stat(source, &status))
		return NULL;
	scoped(mem) char *name = without_suffix(path);
	LOCKED(&modules->lock);
	const struct map_entry *known = map_find(&modules->by_file, file_identity(&status));
	struct image *image = NULL;
	error_free(known ? NULL : image_open_as(source, name, &image));
	struct module *module = known ? known->pointer : new_module(modules, image);
	map_insert(&modules->by_file, file_identity(&status))->pointer = module;
	return map_insert(&modules->last_by_inode, hash_text(name) ^ status.st_ino)->pointer = module;
}

// An inode comes back when a library is unpacked or rebuilt again, so the process's memory must agree, while
// there is any.
static struct module *find_gone(struct modules *modules, pid_t pid, const struct mapping *mapping)
{
	scoped(mem) char *name = without_suffix(mapping->path);
	LOCKED(&modules->lock);
	struct module *last = map_pointer(&modules->last_by_inode, hash_text(name) ^ mapping->inode);
	const uint64_t place[] = { hash_text(name), mapping->inode, mapping->start, mapping->end,
				   (uintptr_t)last };
	struct map_entry *entry = map_insert(&modules->by_place, hash_bytes(place, sizeof(place)));
	if (entry->pointer)
		return entry->pointer;
	scoped(image) struct image *loaded = open_in_memory(pid, mapping, name);
	if (!loaded ||
	    (last && !strcmp(last->image->build_id, loaded->build_id) && last->image->high == loaded->high))
		return entry->pointer = last;
	return map_insert(&modules->by_file, entry->key)->pointer = entry->pointer =
		       new_module(modules, take(loaded));
}

static struct module *find_vdso(struct modules *modules)
{
	LOCKED(&modules->lock);
	struct map_entry *entry = map_insert(&modules->by_file, hash_text("[vdso]"));
	return entry->pointer = entry->pointer ?: new_module(modules, open_vdso());
}

struct module *modules_find(struct modules *modules, pid_t pid, const struct mapping *mapping)
{
	if (!strcmp(mapping->path, "[vdso]"))
		return find_vdso(modules);
	if (mapping->path[0] != '/' || !mapping->inode)
		return NULL;
	scoped(mem) char *source = find_mapped_file(pid, mapping);
	if (source)
		return open_file(modules, source, mapping->path);
	return mapping->shared ? NULL : find_gone(modules, pid, mapping);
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
			drop_map(&module->name_uses);
			drop_map(&module->by_name);
		}
		free(module);
	}
	drop_map(&modules->by_file);
	drop_map(&modules->last_by_inode);
	drop_map(&modules->by_place);
}

int64_t module_id(struct module *module)
{
	if (!module->id)
		module->id = profile_module(module->profile, module->image->path, module->image->build_id);
	return module->id;
}

// Addresses change from build to build, so only this lets a diff tell namesakes apart.
static void note_if_namesake(struct module *module, const struct symbol *symbol, int64_t id)
{
	const symbol_list_t *functions = &image_symbols(module->image)->functions;
	if (!module->name_uses.count)
		vec_each (function, functions)
			map_insert(&module->name_uses, hash_text(function->names[0]))->number++;
	if (map_insert(&module->name_uses, hash_text(symbol->names[0]))->number < 2)
		return;
	int number = 1;
	for (const struct symbol *other = functions->items; other < symbol; other++)
		number += other->file && !strcmp(other->file, symbol->file) &&
			  !strcmp(other->names[0], symbol->names[0]);
	scoped(mem) char *file = number > 1 ? eformat("%s #%d", symbol->file, number) : estrdup(symbol->file);
	profile_write(module->profile, "INSERT OR IGNORE INTO namesake (function, defined_in) VALUES (?, ?)",
		      id, file);
}

static int64_t add_function(struct module *module, const struct symbol *symbol)
{
	scoped(mem) char *name = symbol_display_name(symbol);
	return profile_function(module->profile, module_id(module), symbol->address, name);
}

int64_t module_function_id(struct module *module, const struct symbol *symbol)
{
	if (symbol->is_unlisted)
		return add_function(module, symbol);
	const struct symbols *symbols = image_symbols(module->image);
	if (!module->function_ids)
		module->function_ids = ecalloc(symbols->functions.count, sizeof(*module->function_ids));
	int64_t *id = &module->function_ids[symbol - symbols->functions.items];
	if (!*id) {
		*id = add_function(module, symbol);
		if (symbol->file)
			note_if_namesake(module, symbol, *id);
	}
	return *id;
}

static uint64_t name_key(const char *name, const char *file)
{
	return hash_text(name) ^ hash_number(hash_text(base_name(file ?: "")));
}

// A plain name may also belong to a static function of another file.
int64_t module_inlined_function_id(struct module *module, const struct inlined_call *call)
{
	if (!module->by_name.count)
		vec_each (symbol, &image_symbols(module->image)->functions)
			for (uint32_t i = 0; i < symbol->name_count; i++)
				map_insert(&module->by_name, name_key(symbol->names[i], symbol->file))
					->pointer = symbol;
	const char *name = call->symbol ?: call->name;
	const struct symbol *own = map_pointer(&module->by_name, name_key(name, call->unit))
					   ?: map_pointer(&module->by_name, name_key(name, NULL));
	if (own)
		return module_function_id(module, own);
	scoped(mem) char *shown = demangle(name, DEMANGLE_PARAMETERS);
	return profile_function(module->profile, module_id(module), 0, shown);
}
