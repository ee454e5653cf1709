#include "unwind/code_map.h"

#include <string.h>

#include "base/clock.h"
#include "follow/locate.h"

#define REREAD_AFTER_S 0.02

// Opened only when a sample falls in it.
struct mapped_file {
	uint64_t inode;
	struct image_code *code;
	bool opened;
	char path[];
};

void code_map_init(struct code_map *map, struct atlas *atlas, pid_t pid, double not_before)
{
	*map = (struct code_map){ .pid = pid,
				  .atlas = atlas,
				  .jit = { .pid = pid, .not_before = not_before } };
}

static void add_mapping(struct code_map *map, const struct mapping *mapping)
{
	size_t length = strlen(mapping->path);
	uint64_t identity[] = { hash_bytes(mapping->path, length), mapping->inode, mapping->device };
	struct map_entry *entry = map_insert(&map->atlas->files, hash_bytes(identity, sizeof(identity)));
	if (!entry->pointer) {
		struct mapped_file *created = entry->pointer = ecalloc(1, sizeof(*created) + length + 1);
		memcpy(created->path, mapping->path, length);
	}
	struct mapped_file *file = entry->pointer;
	file->inode = mapping->inode;
	file->opened = false; // It may have been rebuilt in place.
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
	struct mapping origin = modules_origin(map->atlas->modules, map->pid, &mappings, mapping);
	add_mapping(map, &origin);
}

void code_map_read_mappings(struct code_map *map)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(map->pid, &mappings));
	vec_each (mapping, &mappings.list)
		if (mapping->executable) {
			struct mapping origin =
				modules_origin(map->atlas->modules, map->pid, &mappings, mapping);
			add_mapping(map, &origin);
		}
	map->maps_read_at = clock_now();
}

void code_map_inherit(struct code_map *map, const struct code_map *parent, struct follower *follower,
		      double time)
{
	map->inherited_space = follower_space_of(
		follower, (struct process_moment){ parent->pid, time, parent->inherited_space });
	vec_each (span, &parent->mappings)
		spans_cover(&map->mappings, *span);
}

static struct image_code *open_code(const struct code_map *map, const struct span *span)
{
	struct mapped_file *file = span->owner;
	if (!file->opened) {
		struct mapping mapping = {
			.start = span->start, .end = span->end, .inode = file->inode, .path = file->path
		};
		struct module *module = modules_find(map->atlas->modules, map->pid, &mapping);
		if (module)
			file->code = codebook_module(&map->atlas->book, module);
		file->opened = true;
	}
	return file->code;
}

struct code_address code_map_locate(struct code_map *map, uint64_t address)
{
	const struct span *span = spans_find(&map->mappings, address);
	if (!span && !map->is_told && clock_now() > map->maps_read_at + REREAD_AFTER_S) {
		code_map_read_mappings(map);
		span = spans_find(&map->mappings, address);
	}
	struct image_code *code = span ? open_code(map, span) : NULL;
	uint64_t bias = 0;
	if (!code || !image_bias(code->image, address, address - span->origin, &bias))
		return (struct code_address){ .is_mapped = span != NULL };
	return (struct code_address){ .is_mapped = true, .code = code, .address = address - bias };
}

int64_t code_map_jit_function(struct code_map *map, uint64_t address)
{
	if (clock_now() > map->jit_read_at + REREAD_AFTER_S) {
		jit_names_refresh(&map->jit);
		map->jit_read_at = clock_now();
	}
	struct jit_name *name = jit_names_find(&map->jit, address);
	if (name && !name->function)
		name->function = codebook_jit_function(&map->atlas->book, name->text);
	return name ? name->function : 0;
}

void drop_code_map(struct code_map *map)
{
	vec_free(&map->mappings);
	drop_jit_names(&map->jit);
}

void drop_atlas(struct atlas *atlas)
{
	map_each (entry, &atlas->files)
		free(entry->pointer);
	drop_map(&atlas->files);
	drop_codebook(&atlas->book);
}
