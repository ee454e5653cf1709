#include "target/device/table.h"

#include <stdlib.h>
#include <string.h>

#define GOLDEN 0x9e3779b97f4a7c15

struct table_entry {
	uint64_t key, value;
};

static size_t home(const struct table *table, uint64_t key)
{
	return (key * GOLDEN >> 32) & (table->capacity - 1);
}

// The key's entry, or the empty one where it belongs.
static struct table_entry *probe(const struct table *table, uint64_t key)
{
	size_t at = home(table, key);
	while (table->entries[at].key && table->entries[at].key != key)
		at = (at + 1) & (table->capacity - 1);
	return &table->entries[at];
}

static bool make_room(struct table *table)
{
	if (2 * table->count < table->capacity)
		return true;
	struct table grown = { .capacity = table->capacity ? 2 * table->capacity : 64 };
	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->entries[i].key)
			*probe(&grown, table->entries[i].key) = table->entries[i];
	free(table->entries);
	table->entries = grown.entries;
	table->capacity = grown.capacity;
	return true;
}

// Later entries of the same cluster are placed anew, so that none is cut off from its home.
static void erase(struct table *table, struct table_entry *entry)
{
	*entry = (struct table_entry){ 0 };
	table->count--;
	size_t mask = table->capacity - 1;
	for (size_t at = (entry - table->entries + 1) & mask; table->entries[at].key; at = (at + 1) & mask) {
		struct table_entry moved = table->entries[at];
		table->entries[at] = (struct table_entry){ 0 };
		*probe(table, moved.key) = moved;
	}
}

uint64_t table_get(struct table *table, uint64_t key)
{
	pthread_mutex_lock(&table->lock);
	uint64_t value = table->count ? probe(table, key)->value : 0;
	pthread_mutex_unlock(&table->lock);
	return value;
}

bool table_set(struct table *table, uint64_t key, uint64_t value)
{
	pthread_mutex_lock(&table->lock);
	struct table_entry *entry = key && make_room(table) ? probe(table, key) : NULL;
	if (entry && value) {
		table->count += !entry->key;
		*entry = (struct table_entry){ key, value };
	} else if (entry && entry->key) {
		erase(table, entry);
	}
	pthread_mutex_unlock(&table->lock);
	return entry;
}

void table_abandon(struct table *table)
{
	*table = (struct table){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

// One to one in each argument, so a change to a single word always shows.
static uint64_t absorb(uint64_t state, uint64_t word)
{
	state = (state ^ word) * GOLDEN;
	return state ^ state >> 29;
}

uint64_t hash_memory(uint64_t seed, const void *bytes, size_t size)
{
	// Independent lanes keep the multiplier busy: whole buffers come through here.
	enum { LANES = 4 };
	uint64_t lanes[LANES] = { seed, size, 1, 2 }, words[LANES];
	const char *at = bytes;
	for (; size >= sizeof(words); at += sizeof(words), size -= sizeof(words)) {
		memcpy(words, at, sizeof(words));
#pragma GCC unroll 4
		for (int i = 0; i < LANES; i++)
			lanes[i] = absorb(lanes[i], words[i]);
	}
	uint64_t rest[LANES] = { 0 }, hash = 0;
	memcpy(rest, at, size);
	for (int i = 0; i < LANES; i++)
		hash = absorb(absorb(hash, lanes[i]), rest[i]);
	return hash ? hash : 1;
}
