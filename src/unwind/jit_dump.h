// jit_dump.h: the records of a jitdump file, in which a JIT compiler describes its code for `perf inject`.
#pragma once

#include "unwind/jit_names.h"

// Reads the whole records from the file's position on. Appends what they say of names and of lines.
void jit_dump_read(struct jit_names *names, FILE *file, spans_t *code, spans_t *lines);
