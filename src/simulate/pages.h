// pages.h: large zeroed tables, of which only the touched pages take memory.
#pragma once

#include <stddef.h>

// Aligned to a cache line. Aborts if the address space is used up, as ecalloc does.
void *pages_allocate(size_t bytes);
void pages_free(void *pages, size_t bytes);
