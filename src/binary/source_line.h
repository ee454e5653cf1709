// source_line.h: places in the source, as DWARF or Go's table gives them.
#pragma once

#include "base/vec.h"

struct source_line {
	const char *file;      // lives as long as the image
	const char *directory; // what a relative `file` starts from, or NULL
	int line;
};

struct inlined_call {
	const char *name;   // of the function that was inlined
	const char *symbol; // as the linker would spell it; NULL if that is not recorded
	const char *file;   // where it was called; may be NULL
	int line;
	const char *unit; // the source file that was compiled; may be NULL
};

typedef VEC(struct inlined_call) inlined_calls_t;

// The line's file as one path. The caller frees it.
char *source_line_path(const struct source_line *line);
