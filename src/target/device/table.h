// table.h: a hash table from non-zero keys to numbers, for code that must outlive a lack of memory.
//
// Zero-initialised it is empty. Threads: it has its own lock, and calls nothing but the allocator under it.
// A reader takes the lock only if it meets a change.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
	pthread_mutex_t lock;
	_Atomic uint64_t version; // odd during a change
	struct slots *_Atomic slots;
	size_t count;
};

// 0 if the key is absent.
uint64_t table_get(struct table *table, uint64_t key);
// A value of 0 removes the key. False if there was no memory.
bool table_set(struct table *table, uint64_t key, uint64_t value);
// For a forked child, in which a vanished thread may have been changing it.
void table_abandon(struct table *table);

// Never 0. `seed` chains several pieces.
uint64_t hash_memory(uint64_t seed, const void *bytes, size_t size);
