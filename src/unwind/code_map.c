#include "unwind/code_map.h"

#include <fnmatch.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "follow/locate.h"
#include "unwind/language.h"

#define REREAD_AFTER_S 0.02
#define STALE_AFTER_S 2.0 // a library can take the place of another of the same size

// Opened only when a sample falls in it.
struct mapped_file {
	uint64_t inode;
	struct image_code *code;
	bool opened, is_generator;
	char path[];
};

void code_map_init(struct code_map *map, struct unwinder *unwinder, pid_t pid)
{
	*map = (struct code_map){ .pid = pid,
				  .unwinder = unwinder,
				  .jit = { .pid = pid, .not_before = unwinder->not_before } };
}

static bool is_generator(const char *path)
{
	for (const struct language *const *language = languages; *language; language++)
		if ((*language)->generator && !fnmatch((*language)->generator, base_name(path), FNM_EXTMATCH))
			return true;
	return false;
}

static void add_mapping(struct code_map *map, const struct mapping *mapping)
{
	jit_names_note_mapping(&map->jit, mapping->path);
	size_t length = strlen(mapping->path);
	uint64_t identity[] = { hash_bytes(mapping->path, length), mapping->inode, mapping->device };
	struct map_entry *entry = map_insert(&map->unwinder->files, hash_bytes(identity, sizeof(identity)));
	if (!entry->pointer) {
		struct mapped_file *created = entry->pointer = ecalloc(1, sizeof(*created) + length + 1);
		memcpy(created->path, mapping->path, length);
		created->is_generator = is_generator(created->path);
	}
	struct mapped_file *file = entry->pointer;
	file->inode = mapping->inode;
	file->opened = false; // It may have been rebuilt in place.
	map->has_new_generator |= file->is_generator;
	spans_cover(&map->mappings,
		    (struct span){ mapping->start, mapping->end, mapping->start - mapping->offset, file });
}

// A program may move its code onto other pages at the same address, to get huge ones.
void code_map_add_mapping(struct code_map *map, const struct mapping *mapping)
{
	const struct span *covered = spans_find(&map->mappings, mapping->start);
	scoped(mappings) struct mappings mappings = { 0 };
	if (covered && ((const struct mapped_file *)covered->owner)->inode && mapping_is_nameless(mapping))
		error_free(proc_mappings(map->pid, &mappings));
	struct mapping origin = modules_origin(map->unwinder->modules, map->pid, &mappings, mapping);
	add_mapping(map, &origin);
}

void code_map_read_mappings(struct code_map *map)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(map->pid, &mappings));
	vec_each (mapping, &mappings.list)
		if (mapping->executable) {
			struct mapping origin =
				modules_origin(map->unwinder->modules, map->pid, &mappings, mapping);
			add_mapping(map, &origin);
		}
	map->maps_read_at = clock_now();
}

void code_map_refresh(struct code_map *map)
{
	scoped(mem) char *status = proc_read(map->pid, "status", NULL);
	const char *from = status ? strstr(status, "VmExe:") : NULL,
		   *to = from ? strstr(from, "VmPTE:") : NULL;
	uint64_t footprint = to ? hash_bytes(from, to - from) : 0;
	if (footprint != map->footprint || clock_now() > map->maps_read_at + STALE_AFTER_S)
		code_map_read_mappings(map);
	map->footprint = footprint;
}

void code_map_inherit(struct code_map *map, const struct code_map *parent, struct follower *follower,
		      double time)
{
	map->inherited_space = follower_space_of(
		follower, (struct process_moment){ parent->pid, time, parent->inherited_space });
	vec_each (span, &parent->mappings)
		spans_cover(&map->mappings, *span);
	map->has_new_generator = true;
}

static struct image_code *open_code(const struct code_map *map, const struct span *span)
{
	struct mapped_file *file = span->owner;
	if (!file->opened) {
		struct mapping mapping = {
			.start = span->start, .end = span->end, .inode = file->inode, .path = file->path
		};
		struct module *module = modules_find(map->unwinder->modules, map->pid, &mapping);
		if (module)
			file->code = codebook_module(&map->unwinder->book, module);
		file->opened = true;
	}
	return file->code;
}

static void meet(struct code_map *map, struct image_code *code, uint64_t bias)
{
	if (code->has_no_language || map_insert(&map->met, (uintptr_t)code->module)->number++)
		return;
	size_t before = map->languages.count;
	for (const struct language *const *language = languages; *language; language++) {
		void *state = (*language)->open(map, code->module, bias);
		if (state)
			vec_push(&map->languages, { *language, state });
	}
	code->has_no_language = map->languages.count == before;
}

static struct code_address locate_in(struct code_map *map, const struct span *span, uint64_t address)
{
	struct image_code *code = open_code(map, span);
	uint64_t bias = 0;
	if (!code || !image_bias(code->image, address, address - span->origin, &bias))
		return (struct code_address){ .is_mapped = true };
	if (code->module)
		meet(map, code, bias);
	return (struct code_address){ .is_mapped = true, .code = code, .address = address - bias };
}

static void meet_generators(struct code_map *map)
{
	map->has_new_generator = false;
	vec_each (span, &map->mappings)
		if (((const struct mapped_file *)span->owner)->is_generator)
			locate_in(map, span, span->start + (span->end - span->start) / 2);
}

struct code_address code_map_locate(struct code_map *map, uint64_t address)
{
	const struct span *span = spans_find(&map->mappings, address);
	if (!span && !map->is_told && clock_now() > map->maps_read_at + REREAD_AFTER_S) {
		code_map_read_mappings(map);
		span = spans_find(&map->mappings, address);
	}
	struct code_address place = span ? locate_in(map, span, address) : (struct code_address){ 0 };
	if (place.is_mapped && !place.code && map->has_new_generator)
		meet_generators(map);
	return place;
}

int64_t code_map_jit_function(struct code_map *map, uint64_t address)
{
	if (clock_now() > map->jit_read_at + REREAD_AFTER_S) {
		jit_names_refresh(&map->jit);
		map->jit_read_at = clock_now();
	}
	struct jit_name *name = jit_names_find(&map->jit, address);
	if (name && !name->function)
		name->function = codebook_jit_function(&map->unwinder->book, name->text);
	return name ? name->function : 0;
}

void code_map_forget_languages(struct code_map *map)
{
	vec_each (spoken, &map->languages)
		spoken->language->close(spoken->state);
	vec_free(&map->languages);
	drop_map(&map->met);
}

void drop_code_map(struct code_map *map)
{
	code_map_forget_languages(map);
	vec_free(&map->mappings);
	drop_jit_names(&map->jit);
}

void unwinder_init(struct unwinder *unwinder, struct modules *modules, double not_before)
{
	*unwinder = (struct unwinder){ .modules = modules,
				       .book = { .profile = modules->profile },
				       .stacks = { .book = &unwinder->book },
				       .not_before = not_before };
}

struct code_map *unwinder_present_map(struct unwinder *unwinder, pid_t pid)
{
	struct map_entry *entry = map_insert(&unwinder->present_maps, pid);
	if (!entry->pointer) {
		entry->pointer = ecalloc(1, sizeof(struct code_map));
		code_map_init(entry->pointer, unwinder, pid);
	}
	return entry->pointer;
}

void unwinder_forget(struct unwinder *unwinder, pid_t pid)
{
	scoped(mem) struct code_map *map = map_pointer(&unwinder->present_maps, pid);
	if (!map)
		return;
	drop_code_map(map);
	map_remove(&unwinder->present_maps, pid);
}

void drop_unwinder(struct unwinder *unwinder)
{
	map_each (entry, &unwinder->present_maps)
		drop_code_map(entry->pointer);
	drop_map_and_values(&unwinder->present_maps);
	drop_map_and_values(&unwinder->files);
	drop_stack_table(&unwinder->stacks);
	drop_codebook(&unwinder->book);
}
