// jit_names.h: the names that a JIT compiler gives its code in /tmp/perf-PID.map or in a jitdump file, read
// as the file grows.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "unwind/spans.h"

struct jit_name {
	int64_t function; // its row, once somebody has made one
	char text[];
};

// Start with { .pid = pid, .not_before = ... }.
struct jit_names {
	pid_t pid;
	double not_before; // Unix time: an older file was left by another process with this id
	FILE *file, *dump;
	spans_t spans;
	spans_t lines; // each has its file for an owner, or NULL, and its line for an origin
	struct map by_text;
	spans_t coming_lines; // these two are for jit_dump.h
	struct map by_number;
};

// The process has mapped this file. That is how it makes a jitdump file known.
void jit_names_note_mapping(struct jit_names *names, const char *path);
struct jit_name *jit_names_intern(struct jit_names *names, const char *text, size_t length);
// Reads the lines that are new. A later line wins over an earlier one.
void jit_names_refresh(struct jit_names *names);
struct jit_name *jit_names_find(const struct jit_names *names, uint64_t address);
void drop_jit_names(struct jit_names *names);
