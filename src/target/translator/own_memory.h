// own_memory.h: the mappings that are the translator's, not the program's.
#pragma once

#include "target/translator/sys.h"

struct span {
	uint64_t start, end;
};

// Notes the translator's own executable and libraries. Call while fs is still its own.
void own_memory_init(void);

// As mmap, or NULL. It costs nothing until it is touched, even after mlockall.
void *own_map(size_t bytes, int protection, int flags, long fd);

// Another part of the file whose start is mapped at `shared`, or NULL. It takes no descriptor, which a
// program that has changed its user or root could not open.
void *own_map_further(const void *shared, uint64_t offset, size_t bytes);

static inline void *own_reserve(size_t bytes, int protection)
{
	return own_map(bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

// All of a mapping, or either end of it.
void own_unmap(void *start, size_t bytes);

// The lowest span that ends above `address`, or an empty one at the end of the address space.
struct span own_span_from(uint64_t address);
