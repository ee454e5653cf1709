// jit_names.h: the names that a JIT compiler gives its code in /tmp/perf-PID.map, read as the file grows.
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
	FILE *file;
	spans_t spans;
	struct map by_text;
};

// Reads the lines that are new. A later line wins over an earlier one.
void jit_names_refresh(struct jit_names *names);
struct jit_name *jit_names_find(const struct jit_names *names, uint64_t address);
void drop_jit_names(struct jit_names *names);
