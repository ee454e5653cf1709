// objects.h: the things that memory is charged to, and which of them lies where in a process.
//
// A block that is freed or unmapped keeps its name until something else takes its place.
#pragma once

#include "simulate/batch.h"
#include "simulate/data/address_map.h"
#include "simulate/opener.h"
#include "simulate/sums.h"

enum object_kind { OBJECT_OTHER, OBJECT_STACK, OBJECT_FILE, OBJECT_VARIABLE, OBJECT_HEAP, OBJECT_MAPPING };

// Objects are known by number. These are there from the start.
enum { ALL_OTHER, UNSAMPLED, IN_ALLOCATOR, MAIN_STACK, THREAD_STACKS };

enum { OBJECT_FRAMES = 8, OBJECT_LATEST_BLOCKS = 16 };

struct extent {
	uint64_t start, size;
};

// The calls that led to an allocation, innermost first.
struct allocation_site {
	struct {
		struct module_address frames[OBJECT_FRAMES]; // Those past the last are zero.
		uint64_t kind;
	} key;
	uint32_t object;
	uint64_t blocks;
	struct extent latest[OBJECT_LATEST_BLOCKS];
};

struct object {
	enum object_kind kind;
	uint32_t site;  // Of heap blocks and mappings.
	uint64_t bytes; // Of the largest block.
	char *name;     // Of a fixed one or a file.
	struct module *module;
	const struct variable *variable;
};

struct data_objects {
	VEC(struct object) all;
	SUMS(struct allocation_site) sites;
	struct map files;           // By the hash of the name.
	struct map first_variables; // By module.
	struct map heirs;           // Of struct memory, by the process that is yet to take it.
	struct address_nodes nodes;
};

struct placed_module {
	struct module *module;
	uint64_t bias;
};

// One process's. Zeroed, it is empty.
struct memory {
	address_map_t map;
	VEC(struct placed_module) modules;
	struct map sites; // By the hash of the frames' addresses here.
	VEC(struct call_event) calls_at_fork;
};

// One thread's. Zeroed, it is at its start.
struct allocating {
	VEC(struct call_event) calls; // Outermost first.
	bool is_in_allocator;
	uint32_t site, moving;
};

void data_objects_init(struct data_objects *objects);
void drop_data_objects(struct data_objects *objects);

// For a process's first thread: takes over what its parent left, if it is a fork.
void memory_inherit(struct data_objects *objects, struct memory *memory, struct allocating *thread,
		    uint32_t process);
void memory_free(struct data_objects *objects, struct memory *memory);

void memory_follow_calls(struct allocating *thread, const struct call_event *calls, size_t count);
void memory_apply_note(struct data_objects *objects, struct memory *memory, struct allocating *thread,
		       struct opener *opener, const struct cache_note *note, const char *name);

static inline uint32_t memory_object_at(const struct data_objects *objects, const struct memory *memory,
					const struct allocating *thread, uint64_t address)
{
	uint32_t object = address_map_at(&objects->nodes, memory->map, address);
	// What it clears or copies to has no name yet, or still has that of a freed block.
	if (thread->is_in_allocator && objects->all.items[object].kind != OBJECT_STACK &&
	    objects->all.items[object].kind != OBJECT_VARIABLE)
		return IN_ALLOCATOR;
	return object;
}

struct module_address memory_code_at(const struct memory *memory, uint64_t pc);
// Within the variable or block; -1 if its start is no longer known.
int64_t memory_offset_of(const struct data_objects *objects, const struct memory *memory, uint32_t number,
			 uint64_t address);
