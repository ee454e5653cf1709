// read_cache.h: many small reads of another process's memory, as it is at one moment. Zero-initialised it is
// ready.
//
// A stopped thread waits for them, and one pass wants much the same places as the last: those are all
// fetched by one system call. Nothing that was read is kept from one pass to the next.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

enum { READ_CACHE_BLOCK_SIZE = 512 };

struct read_cache {
	pid_t tid;
	struct map places; // by a block's address: its place in `blocks`, doubled, and 1 more once it is used
	VEC(struct { uint8_t bytes[READ_CACHE_BLOCK_SIZE]; }) blocks;
};

// `tid` is any living thread of the process.
void read_cache_begin(struct read_cache *cache, pid_t tid);
// All of the bytes, or false; also once a pass has read two megabytes.
bool read_cache_read(struct read_cache *cache, uint64_t address, void *bytes, size_t size);
// Of up to 8 bytes, without a sign. 0 if it cannot be read.
uint64_t read_cache_number(struct read_cache *cache, uint64_t address, size_t size);
void drop_read_cache(struct read_cache *cache);
