// kernel_names.h: the kernel's functions, from /proc/kallsyms, where that shows their addresses.
//
// The kernel takes some 50 ms to write that list, so it is read a little at a time, and only when worth it.
#pragma once

#include <stdio.h>

#include "unwind/sample.h"

struct kernel_symbol {
	uint64_t address;
	uint32_t name_at;
	uint32_t function; // its row, once it has one
};

// Zero-initialised it is unread.
struct kernel_names {
	enum { KERNEL_UNREAD, KERNEL_READING, KERNEL_READ } state;
	FILE *list;
	VEC(struct kernel_symbol) symbols;
	VEC(char) text;
};

// Takes over `list`, which may be NULL.
void kernel_names_begin(struct kernel_names *names, FILE *list);
// Goes on for about so much CPU time.
void kernel_names_read(struct kernel_names *names, double seconds);
// The stack with the sample's kernel frames below [kernel], if their names are known.
struct call_stack kernel_names_extend(struct kernel_names *names, struct profile *profile,
				      const struct sample *sample, const struct call_stack *stack,
				      struct stack_frame room[static MOST_KERNEL_FRAMES + MOST_FRAMES]);
void drop_kernel_names(struct kernel_names *names);
