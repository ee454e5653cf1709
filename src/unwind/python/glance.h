// glance.h: many small reads of another process's memory, as it is at one moment. Zero-initialised it is
// ready.
//
// A stopped thread waits for them, and one glance wants much the same places as the last: those are all
// fetched by one system call. Nothing that was read is kept from one glance to the next.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

enum { GLANCE_BLOCK_SIZE = 512 };

struct glance {
	pid_t tid;
	struct map places; // by a block's address: its place in `blocks`, doubled, and 1 more once it is used
	VEC(struct { uint8_t bytes[GLANCE_BLOCK_SIZE]; }) blocks;
};

// `tid` is any living thread of the process.
void glance_begin(struct glance *glance, pid_t tid);
// All of the bytes, or false; also once a glance has read two megabytes.
bool glance_read(struct glance *glance, uint64_t address, void *bytes, size_t size);
// Of up to 8 bytes, without a sign. 0 if it cannot be read.
uint64_t glance_number(struct glance *glance, uint64_t address, size_t size);
void drop_glance(struct glance *glance);
