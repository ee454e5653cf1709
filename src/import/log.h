// log.h: the readers of the two formats. A console's output may hold both, with the program's own text
// between, so each reads the whole text and passes over what is not its own.
#pragma once

#include "import/graphs.h"
#include "import/objects.h"

// What a reader made of one file.
struct log_reading {
	size_t records;
	const char *first_fault; // where the first record that had to be left out begins, or NULL
	const char *fault;       // what is wrong with it
};

static inline void log_fault(struct log_reading *reading, const char *place, const char *fault)
{
	if (!reading->first_fault) {
		reading->first_fault = place;
		reading->fault = fault;
	}
}

struct log_reading read_profiler_log(const char *text, struct graphs *graphs);
struct log_reading read_bytecode_log(const char *text, struct graphs *graphs, struct objects *objects);
