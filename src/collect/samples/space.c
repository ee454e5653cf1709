#include "collect/samples/space.h"

#include <string.h>

#include "base/clock.h"

#define REREAD_AFTER_S 0.02

// Opened only when a sample falls in it.
struct mapped_file {
	uint64_t inode;
	struct code *code;
	bool opened;
	char path[];
};

void space_init(struct address_space *space, struct atlas *atlas, pid_t pid, double not_before)
{
	*space = (struct address_space){ .pid = pid,
					 .atlas = atlas,
					 .jit = { .pid = pid, .not_before = not_before } };
}

void space_add_mapping(struct address_space *space, const struct mapping *mapping)
{
	size_t length = strlen(mapping->path);
	uint64_t identity[] = { hash_bytes(mapping->path, length), mapping->inode, mapping->device };
	struct map_entry *entry = map_insert(&space->atlas->files, hash_bytes(identity, sizeof(identity)));
	if (!entry->pointer) {
		struct mapped_file *created = entry->pointer = ecalloc(1, sizeof(*created) + length + 1);
		memcpy(created->path, mapping->path, length);
	}
	struct mapped_file *file = entry->pointer;
	file->inode = mapping->inode;
	file->opened = false; // It may have been rebuilt in place.
	spans_cover(&space->mappings,
		    (struct span){ mapping->start, mapping->end, mapping->start - mapping->offset, file });
}

void space_read_mappings(struct address_space *space)
{
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(space->pid, &mappings));
	vec_each (mapping, &mappings.list)
		if (mapping->executable)
			space_add_mapping(space, mapping);
	space->maps_read_at = clock_now();
}

void space_inherit(struct address_space *space, const struct address_space *parent)
{
	vec_each (span, &parent->mappings)
		spans_cover(&space->mappings, *span);
}

static struct code *open_code(const struct address_space *space, const struct span *span)
{
	struct mapped_file *file = span->owner;
	if (!file->opened) {
		struct mapping mapping = {
			.start = span->start, .end = span->end, .inode = file->inode, .path = file->path
		};
		struct module *module = modules_find(space->atlas->modules, space->pid, &mapping);
		if (module)
			file->code = codebook_module(&space->atlas->book, module);
		file->opened = true;
	}
	return file->code;
}

struct location space_locate(struct address_space *space, uint64_t address)
{
	const struct span *span = spans_find(&space->mappings, address);
	if (!span && !space->is_told && clock_now() > space->maps_read_at + REREAD_AFTER_S) {
		space_read_mappings(space);
		span = spans_find(&space->mappings, address);
	}
	struct code *code = span ? open_code(space, span) : NULL;
	uint64_t bias = 0;
	if (!code || !image_bias(code->image, address, address - span->origin, &bias))
		return (struct location){ .is_mapped = span != NULL };
	return (struct location){ .is_mapped = true, .code = code, .address = address - bias };
}

int64_t space_jit_function(struct address_space *space, uint64_t address)
{
	if (clock_now() > space->jit_read_at + REREAD_AFTER_S) {
		jit_names_refresh(&space->jit);
		space->jit_read_at = clock_now();
	}
	struct jit_name *name = jit_names_find(&space->jit, address);
	if (name && !name->function)
		name->function = codebook_jit_function(&space->atlas->book, name->text);
	return name ? name->function : 0;
}

void drop_space(struct address_space *space)
{
	vec_free(&space->mappings);
	drop_jit_names(&space->jit);
}

void drop_atlas(struct atlas *atlas)
{
	map_each (entry, &atlas->files)
		free(entry->pointer);
	drop_map(&atlas->files);
	drop_codebook(&atlas->book);
}
