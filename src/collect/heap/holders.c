#include "collect/heap/holders.h"

#include <string.h>

#include "base/text.h"
#include "follow/allocators.h"
#include "unwind/site_line.h"

enum frame_role {
	IS_KNOWN = 1,
	IS_ALLOCATOR = 2,
	IS_MMAP = 4,
	MAPS_FOR_ALLOCATOR = 8,
	IS_NUMPY = 16, // which allocates for the script that uses it
	IS_SCRIPT = 32,
};

struct holder {
	int64_t row;
	const struct sampled_site *site; // or NULL
};

// A site's address in tare is never as low as a row.
static uint64_t key_of(const struct stack_frame *frame)
{
	return frame->site ? (uintptr_t)frame->site : (uint64_t)frame->function;
}

static unsigned native_role(const struct sampled_site *site)
{
	const struct image *image = site->code->image;
	const struct symbol *symbol = image_symbol_at(site->code->image, site->address);
	unsigned role = strstr(image->path, "/numpy/") ? IS_NUMPY : 0;
	for (uint32_t i = 0; i < (symbol ? symbol->name_count : 1); i++) {
		const char *name = symbol ? symbol->names[i] : "";
		role |= is_allocator_frame(image->name, name) ? IS_ALLOCATOR : 0;
		role |= starts_with(name, "mmap") || starts_with(name, "__mmap") ? IS_MMAP : 0;
		role |= maps_for_allocator(image->name, name) ? MAPS_FOR_ALLOCATOR : 0;
	}
	return role;
}

static unsigned role_of_frame(struct holders *holders, const struct stack_frame *frame)
{
	struct map_entry *known = map_insert(&holders->roles, key_of(frame));
	if (!known->number && frame->site && frame->site->code)
		known->number = IS_KNOWN | native_role(frame->site);
	else if (!known->number)
		known->number =
			IS_KNOWN | profile_write(holders->profile,
						 "SELECT iif(path GLOB '*/numpy/*' OR path GLOB "
						 "'<__array_function__*', ?, ?) FROM function JOIN "
						 "module ON module.id = function.module "
						 "JOIN module_language USING (module) WHERE function.id = ?",
						 IS_NUMPY, IS_SCRIPT, frame->function);
	return known->number;
}

// The first frame from there on that has none of those roles, or the stack's depth.
static size_t skip(struct holders *holders, const struct call_stack *stack, size_t index, unsigned roles)
{
	while (index < stack->depth && role_of_frame(holders, &stack->frames[index]) & roles)
		index++;
	return index;
}

static const struct stack_frame *find_frame(struct holders *holders, const struct call_stack *stack)
{
	size_t depth = stack->depth - stack->truncated;
	size_t index = skip(holders, stack, 1, IS_ALLOCATOR),
	       outer = skip(holders, stack, index, IS_ALLOCATOR | IS_NUMPY);
	if (outer < depth && role_of_frame(holders, &stack->frames[outer]) & IS_SCRIPT)
		index = outer;
	// A thread may never leave the runtime, as one that the C library has started.
	return &stack->frames[index < stack->depth ? index : stack->depth > 1];
}

int64_t holders_find(struct holders *holders, const struct call_stack *stack)
{
	const struct stack_frame *frame = find_frame(holders, stack);
	struct map_entry *entry = map_insert(&holders->rows, key_of(frame));
	if (!entry->pointer) {
		const struct sampled_site *site = frame->site;
		int64_t file = site ? site->file : 0;
		struct holder *holder = entry->pointer = ecalloc(1, sizeof(*holder));
		*holder = (struct holder){ profile_write(holders->profile,
							 "INSERT INTO heap_holder VALUES (NULL, ?, ?, ?, ?)",
							 holders->run, frame->function, sql_id(file),
							 sql_id(file ? site->line : 0)),
					   site };
	}
	return ((const struct holder *)entry->pointer)->row;
}

bool holders_owns_mapping(struct holders *holders, const struct call_stack *stack)
{
	size_t caller = skip(holders, stack, 1, IS_MMAP);
	return caller < stack->depth - stack->truncated &&
	       !(role_of_frame(holders, &stack->frames[caller]) & MAPS_FOR_ALLOCATOR);
}

void holders_write_lines(struct holders *holders)
{
	map_each (entry, &holders->rows) {
		const struct holder *holder = entry->pointer;
		int64_t file;
		int line;
		if (holder->site && holder->site->code &&
		    site_line(holders->profile, holder->site, &file, &line))
			profile_write(holders->profile,
				      "UPDATE heap_holder SET file = ?, line = ? WHERE id = ?", file, line,
				      holder->row);
	}
}

void drop_holders(struct holders *holders)
{
	drop_map(&holders->roles);
	drop_map_and_values(&holders->rows);
}
