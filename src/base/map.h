// map.h: a hash table from 64-bit keys to numbers or pointers. Zero-initialised it is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	union {
		uint64_t number;
		double real;
		void *pointer;
	};
	bool used;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

// NULL if absent. Entries move when the map changes.
struct map_entry *map_find(const struct map *map, uint64_t key);
// The key's entry, added with a zero value if absent.
struct map_entry *map_insert(struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
// The entry after `previous`, or the first for NULL; NULL at the end.
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);
void drop_map(struct map *map);
// Also frees what each entry points to.
void drop_map_and_values(struct map *map);

static inline void *map_pointer(const struct map *map, uint64_t key)
{
	const struct map_entry *entry = map_find(map, key);
	return entry ? entry->pointer : NULL;
}

#define map_each(entry, map)                                                                                 \
	for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

uint64_t hash_number(uint64_t number);
uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_text(const char *text);
