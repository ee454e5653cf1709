// shared_memory.h: memory that tare shares with the programs it profiles.
//
// It has no name in any file system, so nothing is left after a crash and other users cannot reach it.
// Pages cost nothing until touched. Its size is sealed: a program cannot make tare fault by truncating it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "wire/handshake.h"

struct shared_memory {
	int fd;
	void *base; // the first `mapped` bytes
	size_t mapped;
	char path[40];                // what a profiled process opens, while tare lives
	struct shared_header *header; // while it is attended
};

// The greatest size. The file is sparse, but its length counts against the limit on file sizes.
size_t shared_memory_limit(void);
struct error *shared_memory_create(struct shared_memory *memory, const char *label, size_t size,
				   size_t mapped);
// Writes the header, at the start of a page. The calling thread attends the file, so it must be the one to
// abandon or destroy it.
struct error *shared_memory_sign(struct shared_memory *memory, off_t offset, uint64_t layout);
// Tells the programs that tare no longer attends it.
void shared_memory_abandon(struct shared_memory *memory);
// Maps a further part, or gives NULL with errno.
void *shared_memory_map(const struct shared_memory *memory, off_t offset, size_t size, int protection);
// Zeroes a part, and frees its pages.
bool shared_memory_discard(const struct shared_memory *memory, off_t offset, size_t size);
// What leads code in the program to it (wire/handshake.h). `place` is its path, or the number of a
// descriptor that the program inherits. The caller frees it.
char *shared_memory_offer(const struct shared_memory *memory, const char *place);
// Safe on a zeroed struct.
void shared_memory_destroy(struct shared_memory *memory);
