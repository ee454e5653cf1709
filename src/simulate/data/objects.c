#include "simulate/data/objects.h"

#include <sys/param.h>

enum {
	// Recursive programs allocate from ever new stacks. Beyond this many, only the innermost calls count.
	MOST_DEEP_SITES = 2048,
	SHALLOW_FRAMES = 2,
	BLOCK_ALIGNMENT = 16,
	PAGE_BYTES = 4096,
};

static uint32_t add_object(struct data_objects *objects, struct object object)
{
	return vec_push(&objects->all, object) - objects->all.items;
}

void data_objects_init(struct data_objects *objects)
{
	add_object(objects, (struct object){ OBJECT_OTHER, .name = estrdup("[other]") });
	add_object(objects, (struct object){ OBJECT_OTHER, .name = estrdup("[not sampled]") });
	add_object(objects, (struct object){ OBJECT_OTHER, .name = estrdup("[inside allocators]") });
	add_object(objects, (struct object){ OBJECT_STACK, .name = estrdup("[main stack]") });
	add_object(objects, (struct object){ OBJECT_STACK, .name = estrdup("[thread stacks]") });
}

void memory_free(struct data_objects *objects, struct memory *memory)
{
	address_map_free(&objects->nodes, memory->map);
	vec_free(&memory->modules);
	vec_free(&memory->calls_at_fork);
	drop_map(&memory->sites);
}

void drop_data_objects(struct data_objects *objects)
{
	map_each (heir, &objects->heirs)
		memory_free(objects, heir->pointer);
	drop_map_and_values(&objects->heirs);
	vec_each (object, &objects->all)
		free(object->name);
	vec_free(&objects->all);
	sums_free(&objects->sites);
	drop_map(&objects->files);
	drop_map(&objects->first_variables);
	vec_free(&objects->nodes.words);
}

static void bequeath(struct data_objects *objects, const struct memory *memory,
		     const struct allocating *thread, uint32_t process)
{
	struct map_entry *entry = map_insert(&objects->heirs, process);
	if (entry->pointer)
		return;
	struct memory *heir = entry->pointer = ecalloc(1, sizeof(*heir));
	heir->map = address_map_copy(&objects->nodes, memory->map);
	vec_each (module, &memory->modules)
		vec_push(&heir->modules, *module);
	vec_each (call, &thread->calls)
		vec_push(&heir->calls_at_fork, *call);
}

void memory_inherit(struct data_objects *objects, struct memory *memory, struct allocating *thread,
		    uint32_t process)
{
	scoped(mem) struct memory *heir = map_pointer(&objects->heirs, process);
	if (!heir)
		return;
	map_remove(&objects->heirs, process);
	*memory = *heir;
	memory_follow_calls(thread, memory->calls_at_fork.items, memory->calls_at_fork.count);
}

// Each event ends the frames at or below it, with or without their returns. So the calls that last are found
// from the end, and most events take only a comparison.
void memory_follow_calls(struct allocating *thread, const struct call_event *calls, size_t count)
{
	vec_reserve(&thread->calls, thread->calls.count + count + 1);
	struct call_event *bottom = thread->calls.items, *top = bottom + thread->calls.count;
	struct call_event *end = top + count, *lasting = end;
	uint64_t highest = 0;
	for (size_t i = count; i-- > 0;) {
		if (__builtin_expect(calls[i].sp <= highest, 1))
			continue;
		highest = calls[i].sp;
		if (calls[i].pc)
			*--lasting = calls[i];
	}
	while (top > bottom && top[-1].sp <= highest)
		top--;
	while (lasting < end)
		*top++ = *lasting++;
	thread->calls.count = top - bottom;
}

// A later module may lie where an earlier one did.
struct module_address memory_code_at(const struct memory *memory, uint64_t pc)
{
	for (size_t i = memory->modules.count; i > 0; i--) {
		struct placed_module placed = memory->modules.items[i - 1];
		if (pc - placed.bias >= placed.module->image->low &&
		    pc - placed.bias < placed.module->image->high)
			return (struct module_address){ placed.module, pc - placed.bias };
	}
	return (struct module_address){ 0 };
}

static uint64_t hash_calls(const struct allocating *thread, size_t depth, enum object_kind kind)
{
	uint64_t hash = kind;
	for (size_t i = 1; i <= MIN(depth, thread->calls.count); i++)
		hash = (hash ^ hash >> 29 ^ thread->calls.items[thread->calls.count - i].pc) *
		       0x9e3779b97f4a7c15;
	return hash;
}

static uint32_t find_site(struct data_objects *objects, struct memory *memory,
			  const struct allocating *thread, enum object_kind kind)
{
	const struct map_entry *deep = map_find(&memory->sites, hash_calls(thread, OBJECT_FRAMES, kind));
	if (deep)
		return deep->number - 1;
	size_t depth = objects->sites.count < MOST_DEEP_SITES ? OBJECT_FRAMES : SHALLOW_FRAMES;
	struct map_entry *known = map_insert(&memory->sites, hash_calls(thread, depth, kind));
	if (!known->number) {
		struct allocation_site wanted = { .key.kind = kind };
		for (size_t i = 0; i < MIN(depth, thread->calls.count); i++)
			wanted.key.frames[i] =
				memory_code_at(memory, thread->calls.items[thread->calls.count - 1 - i].pc);
		struct allocation_site *site = sums_row(&objects->sites, wanted.key);
		known->number = site - objects->sites.items + 1;
		site->object =
			site->object ?: add_object(objects, (struct object){ kind, known->number - 1 });
	}
	return known->number - 1;
}

static void place(struct data_objects *objects, struct memory *memory, uint32_t number, struct extent block,
		  uint64_t alignment)
{
	struct object *object = &objects->all.items[number];
	if (object->kind != OBJECT_OTHER)
		object->bytes = MAX(object->bytes, block.size);
	if (object->kind == OBJECT_HEAP || object->kind == OBJECT_MAPPING) {
		struct allocation_site *site = &objects->sites.items[object->site];
		site->latest[site->blocks++ % OBJECT_LATEST_BLOCKS] = block;
	}
	address_map_paint(&objects->nodes, &memory->map, block.start, roundup(block.size, alignment), number);
}

static uint32_t file_object(struct data_objects *objects, const char *name)
{
	struct map_entry *entry = map_insert(&objects->files, hash_text(name));
	if (!entry->number)
		entry->number = add_object(objects, (struct object){ OBJECT_FILE, .name = estrdup(name) });
	return entry->number;
}

static void place_module(struct data_objects *objects, struct memory *memory, struct opened_module opened)
{
	struct module *module = opened.module;
	if (!module)
		return;
	for (size_t i = memory->modules.count; i > 0; i--)
		if (memory->modules.items[i - 1].module == module)
			vec_swap_remove(&memory->modules, i - 1);
	vec_push(&memory->modules, { module, opened.bias });
	drop_map(&memory->sites);
	uint32_t file = file_object(objects, module->image->name);
	vec_each (segment, &module->image->segments)
		place(objects, memory, file,
		      (struct extent){ opened.bias + segment->address, segment->memory_size }, 1);
	struct map_entry *first = map_insert(&objects->first_variables, (uintptr_t)module);
	if (!first->number) {
		first->number = objects->all.count;
		vec_each (variable, opened.variables)
			add_object(objects, (struct object){ OBJECT_VARIABLE, .module = module,
							     .variable = variable });
	}
	vec_each (variable, opened.variables)
		place(objects, memory, first->number + (variable - opened.variables->items),
		      (struct extent){ opened.bias + variable->address, variable->size }, 1);
}

void memory_apply_note(struct data_objects *objects, struct memory *memory, struct allocating *thread,
		       struct opener *opener, const struct cache_note *note, const char *name)
{
	struct extent block = { note->start, note->size };
	switch (note->kind) {
	case CACHE_NOTE_ALLOCATING:
		thread->site = find_site(objects, memory, thread, OBJECT_HEAP);
		thread->is_in_allocator = true;
		break;
	case CACHE_NOTE_ALLOCATED: // No allocator puts another block in the rest of an aligned one's granule.
		if (block.start && thread->is_in_allocator)
			place(objects, memory, objects->sites.items[thread->site].object, block,
			      block.start % BLOCK_ALIGNMENT || block.size <= 8 ? 1 : BLOCK_ALIGNMENT);
		thread->is_in_allocator = false;
		break;
	case CACHE_NOTE_ANONYMOUS: {
		uint32_t site =
			thread->is_in_allocator ? 0 : find_site(objects, memory, thread, OBJECT_MAPPING);
		place(objects, memory,
		      thread->is_in_allocator ? ALL_OTHER : objects->sites.items[site].object, block,
		      PAGE_BYTES);
		break;
	}
	case CACHE_NOTE_MAIN_STACK:
	case CACHE_NOTE_THREAD_STACK:
		place(objects, memory, note->kind == CACHE_NOTE_MAIN_STACK ? MAIN_STACK : THREAD_STACKS,
		      block, 1);
		break;
	case CACHE_NOTE_FILE:
		place(objects, memory, file_object(objects, name), block, PAGE_BYTES);
		break;
	case CACHE_NOTE_MOVING:
		thread->moving = memory_object_at(objects, memory, thread, block.start);
		break;
	case CACHE_NOTE_MOVED:
		place(objects, memory, thread->moving, block, PAGE_BYTES);
		break;
	case CACHE_NOTE_MODULE:
		place_module(objects, memory, opener_find(opener, note->start));
		break;
	case CACHE_NOTE_FORK:
		bequeath(objects, memory, thread, (uint32_t)note->start);
		break;
	default:
		break;
	}
}

int64_t memory_offset_of(const struct data_objects *objects, const struct memory *memory, uint32_t number,
			 uint64_t address)
{
	const struct object *object = &objects->all.items[number];
	if (object->kind == OBJECT_VARIABLE)
		return (int64_t)(memory_code_at(memory, address).address - object->variable->address);
	if (object->kind != OBJECT_HEAP && object->kind != OBJECT_MAPPING)
		return -1;
	const struct allocation_site *site = &objects->sites.items[object->site];
	for (uint64_t age = 1; age <= MIN(site->blocks, OBJECT_LATEST_BLOCKS); age++) {
		struct extent block = site->latest[(site->blocks - age) % OBJECT_LATEST_BLOCKS];
		if (address - block.start < block.size)
			return (int64_t)(address - block.start);
	}
	return -1;
}
