#include "base/map.h"

#include <string.h>

#include "base/memory.h"

uint64_t hash_number(uint64_t number)
{
	number = (number ^ number >> 32) * 0x9e3779b97f4a7c15;
	number = (number ^ number >> 29) * 0xbf58476d1ce4e5b9;
	return number ^ number >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325; // FNV-1a
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return hash_number(hash);
}

// The key's entry, or the free one where it belongs.
static struct map_entry *place_of(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = hash_number(key) & mask;
	while (map->entries[at].used && map->entries[at].key != key)
		at = (at + 1) & mask;
	return &map->entries[at];
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
	struct map_entry *entry = map->count ? place_of(map, key) : NULL;
	return entry && entry->used ? entry : NULL;
}

static void grow(struct map *map)
{
	struct map larger = { .count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16 };
	larger.entries = ecalloc(larger.capacity, sizeof(*larger.entries));
	map_each (entry, map)
		*place_of(&larger, entry->key) = *entry;
	free(map->entries);
	*map = larger;
}

struct map_entry *map_insert(struct map *map, uint64_t key)
{
	if (3 * (map->count + 1) > 2 * map->capacity)
		grow(map);
	struct map_entry *entry = place_of(map, key);
	if (!entry->used) {
		*entry = (struct map_entry){ .key = key, .used = true };
		map->count++;
	}
	return entry;
}

void map_remove(struct map *map, uint64_t key)
{
	struct map_entry *entry = map_find(map, key);
	if (!entry)
		return;
	entry->used = false;
	map->count--;
	// Entries that had probed past the gap must be placed again.
	size_t mask = map->capacity - 1;
	for (size_t at = (entry - map->entries + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
		struct map_entry moved = map->entries[at];
		map->entries[at].used = false;
		*place_of(map, moved.key) = moved;
	}
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	for (size_t at = previous ? (size_t)(previous - map->entries) + 1 : 0; at < map->capacity; at++)
		if (map->entries[at].used)
			return &map->entries[at];
	return NULL;
}

void drop_map(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

void drop_map_and_values(struct map *map)
{
	map_each (entry, map)
		free(entry->pointer);
	drop_map(map);
}

uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}
