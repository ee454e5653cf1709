// allocators.h: the functions by which programs get and release memory.
//
// One may call another, as `realloc` does `malloc`, so a block can be seen twice.
#pragma once

#include "binary/image.h"
#include "binary/ranges.h"
#include "wire/allocator_call.h"

struct allocator_entry {
	struct address_range function; // in the file
	union allocator_call call;
};

typedef VEC(struct allocator_entry) allocator_entries_t;

// Quick, and never false for a module that has entries.
bool may_hold_allocator(const struct image *image);
// Each function once, whatever its aliases. C++'s operators are left out where they only call `malloc`.
allocator_entries_t allocator_entries(struct image *image);

// `module` is a base name, and `function` a linker name, or "" if there is none.

// Whether the function allocates only for its caller, who is the one to name.
bool is_allocator_frame(const char *module, const char *function);
// Whether memory that it maps is an allocator's stock, or a thread's stack.
bool maps_for_allocator(const char *module, const char *function);
