// pages.h: large zeroed tables, of which only the touched pages take memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Aligned to a cache line. Aborts if the address space is used up, as ecalloc does.
void *pages_allocate(size_t bytes);
// Whether that much more fits under the limits on memory.
bool pages_would_fit(size_t bytes);
void pages_free(void *pages, size_t bytes);
