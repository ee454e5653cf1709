// table.h: a hash table from non-zero keys to numbers, for code that must outlive a lack of memory.
//
// Zero-initialised it is empty. Threads: it has its own lock, and calls nothing but the allocator under it.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table {
	pthread_mutex_t lock;
	struct table_entry *entries;
	size_t count, capacity;
};

// 0 if the key is absent.
uint64_t table_get(struct table *table, uint64_t key);
// A value of 0 removes the key. False if there was no memory.
bool table_set(struct table *table, uint64_t key, uint64_t value);
// For a forked child, in which a vanished thread may have been changing it.
void table_abandon(struct table *table);

// Never 0. `seed` chains several pieces.
uint64_t hash_memory(uint64_t seed, const void *bytes, size_t size);
