// jit_names.h: the names that a JIT compiler gives its code in /tmp/perf-PID.map or in a jitdump file, read
// as the file grows.
#pragma once

#include <sys/types.h>

#include "unwind/jit_dump.h"

// Start with { .pid = pid, .not_before = ... }.
struct jit_names {
	pid_t pid;
	double not_before; // Unix time: an older file was left by another process with this id
	FILE *file;
	struct jit_dump dump;
	spans_t spans;
	spans_t lines; // each has its file for an owner, or NULL, and its line for an origin
	struct map by_text;
};

// The process has mapped this file. That is how it makes a jitdump file known.
void jit_names_note_mapping(struct jit_names *names, const char *path);
// Reads the lines that are new. A later line wins over an earlier one.
void jit_names_refresh(struct jit_names *names);
struct jit_name *jit_names_find(const struct jit_names *names, uint64_t address);
void drop_jit_names(struct jit_names *names);
