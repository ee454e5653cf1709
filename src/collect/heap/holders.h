// holders.h: finds in a stack the code that a block is put down to: the innermost outside allocators.
#pragma once

#include "unwind/sample.h"

// Start with the first two.
struct holders {
	struct profile *profile;
	int64_t run;
	struct map roles; // by frame
	struct map rows;  // likewise: struct holder
};

// Its row in `heap_holder`.
int64_t holders_find(struct holders *holders, const struct call_stack *stack);
// Whether a stack that ends in `mmap` is the program's own doing.
bool holders_owns_mapping(struct holders *holders, const struct call_stack *stack);
// Adds the lines of native code. That reads debug information, so it is for the end.
void holders_write_lines(struct holders *holders);
void drop_holders(struct holders *holders);
