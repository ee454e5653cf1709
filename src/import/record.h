// record.h: parses one record of TornadoVM's profiler: "graph": { "KEY": "value", ... "graph.task": { ... } }
//
// It only looks like JSON. Commas may trail, nothing is escaped, people add comments, and launchers put a
// prefix on every line.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

enum key {
	// Of graphs.
	KEY_TOTAL_TIME,
	KEY_KERNEL_TIME,
	KEY_IN_TIME,
	KEY_OUT_TIME,
	KEY_LATE_OUT_TIME,
	KEY_LATE_OUT_BYTES,
	KEY_KERNEL_DISPATCH,
	KEY_TRANSFER_DISPATCH,
	KEY_ALLOCATED_BYTES,
	KEY_BYTECODE_TIME,
	KEY_GRAAL_TIME,
	KEY_CODEGEN_TIME,
	KEY_DRIVER_TIME,
	// Of both. Until version 0.12 the second pair held all of a task's data, and not just its arguments.
	KEY_IN_BYTES,
	KEY_OUT_BYTES,
	KEY_OLD_IN_BYTES,
	KEY_OLD_OUT_BYTES,
	// Of tasks.
	KEY_TASK_KERNEL_TIME,
	KEY_TASK_GRAAL_TIME,
	KEY_TASK_CODEGEN_TIME,
	KEY_TASK_DRIVER_TIME,
	// Readings, which may be "n/a".
	KEY_POWER,
	KEY_SYSTEM_POWER,
	KEY_SYSTEM_VOLTAGE,
	// Text.
	KEY_BACKEND,
	KEY_METHOD,
	KEY_DEVICE,
	KEYS,
};

// Part of the log.
struct slice {
	const char *start;
	int length;
};

// The caller frees it. TornadoVM escapes nothing, but a tool that rewrote its log as JSON will have.
char *slice_text(struct slice slice);

// A graph's own keys, or a task's.
struct section {
	struct slice name;
	double numbers[KEYS]; // NAN if absent
	struct slice texts[KEYS - KEY_BACKEND];
	bool has_graph_keys, has_task_keys, has_keys;
};

struct profiler_record {
	struct section graph;
	VEC(struct section) tasks; // those with a known key
};

enum parse_result { RECORD_WHOLE, RECORD_FOREIGN, RECORD_CUT, RECORD_BAD_NUMBER };

// Finds the next "name": { at or after `text`; NULL if there is none.
const char *record_find(const char *text);
// `*text` is from record_find(), and moves past what was read. The caller frees the tasks in the end.
enum parse_result record_parse(const char **text, struct profiler_record *record);
