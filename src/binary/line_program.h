// line_program.h: a compilation unit's table of lines, without those of the code that the linker discarded.
//
// The linker leaves that code's lines at address 0 and up, across live code, and libdw sorts them all
// together.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "binary/ranges.h"

struct line_span {
	struct address_range range;
	uint32_t file; // as dwarf_filesrc() counts them
	int line;
};

typedef VEC(struct line_span) line_spans_t;

// From the program that starts at `bytes`, in .debug_line, in no order. A damaged one gives fewer.
line_spans_t line_program_run(const uint8_t *bytes, size_t size);
