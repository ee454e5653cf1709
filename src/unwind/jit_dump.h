// jit_dump.h: the records of a jitdump file, in which a JIT compiler describes its code for `perf inject`.
#pragma once

#include "unwind/jit_name.h"
#include "unwind/spans.h"

// Start with the file.
struct jit_dump {
	FILE *file;
	spans_t coming_lines;
	struct map by_number;
};

// Reads the whole records from the file's position on. Appends what they say of names and of lines, and
// interns their texts in `names`.
void jit_dump_read(struct jit_dump *dump, struct map *names, spans_t *code, spans_t *lines);
void drop_jit_dump(struct jit_dump *dump);
