// inlines.h: the inlined calls that lead to an address, by DWARF.
#pragma once

#include "binary/image.h"

struct inlined_call {
	const char *name;   // of the function that was inlined
	const char *symbol; // as the linker would spell it; NULL if that is not recorded
	const char *file;   // where it was called; may be NULL
	int line;
};

struct function_range {
	uint64_t low, high;
	Dwarf_Die function;
};

// Start with { .image = image }. It indexes one compilation unit at a time, so ask in address order.
struct inline_finder {
	struct image *image;
	VEC(struct inlined_call)
	calls;                // the last answer, outermost first; its strings live as long as the image
	uint64_t from, until; // the addresses that have the same answer
	const void *unit;
	VEC(struct function_range) functions;
};

void inline_finder_seek(struct inline_finder *finder, uint64_t address);
void drop_inline_finder(struct inline_finder *finder);
