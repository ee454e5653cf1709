#include "target/device/table.h"

#include <stdlib.h>
#include <string.h>

#define GOLDEN 0x9e3779b97f4a7c15

struct slots {
	size_t capacity;
	struct slots *outgrown;
	struct slot {
		_Atomic uint64_t key, value;
	} items[];
};

// The key's slot, or the empty one where it belongs. At least half are empty, even in the midst of a change.
static struct slot *probe(struct slots *slots, uint64_t key)
{
	size_t mask = slots->capacity - 1, at = (key * GOLDEN >> 32) & mask;
	for (uint64_t found; (found = slots->items[at].key) && found != key;)
		at = (at + 1) & mask;
	return &slots->items[at];
}

static void place(struct slots *slots, uint64_t key, uint64_t value)
{
	struct slot *slot = probe(slots, key);
	slot->key = key;
	slot->value = value;
}

// A reader may still be in the old slots, so they stay: together they are smaller than the new ones.
static bool make_room(struct table *table)
{
	struct slots *old = table->slots;
	size_t old_capacity = old ? old->capacity : 0, capacity = old ? 2 * old_capacity : 64;
	if (2 * table->count < old_capacity)
		return true;
	struct slots *grown = calloc(1, sizeof(*grown) + capacity * sizeof(*grown->items));
	if (!grown)
		return false;
	*grown = (struct slots){ capacity, old };
	for (size_t i = 0; i < old_capacity; i++)
		if (old->items[i].key)
			place(grown, old->items[i].key, old->items[i].value);
	table->slots = grown;
	return true;
}

// Later entries of the same cluster are placed anew, so that none is cut off from its home.
static void erase(struct slots *slots, struct slot *slot)
{
	size_t mask = slots->capacity - 1;
	slot->key = slot->value = 0;
	for (size_t at = (slot - slots->items + 1) & mask; slots->items[at].key; at = (at + 1) & mask)
		place(slots, atomic_exchange(&slots->items[at].key, 0),
		      atomic_exchange(&slots->items[at].value, 0));
}

static uint64_t look_up(const struct table *table, uint64_t key)
{
	struct slots *slots = table->slots;
	return slots ? probe(slots, key)->value : 0;
}

uint64_t table_get(struct table *table, uint64_t key)
{
	uint64_t version = table->version, value = look_up(table, key);
	if (version % 2 == 0 && version == table->version)
		return value;
	pthread_mutex_lock(&table->lock);
	value = look_up(table, key);
	pthread_mutex_unlock(&table->lock);
	return value;
}

static bool change(struct table *table, uint64_t key, uint64_t value)
{
	if (!key || !make_room(table))
		return false;
	struct slot *slot = probe(table->slots, key);
	table->count += !slot->key;
	table->count -= !value;
	if (value)
		place(table->slots, key, value);
	else if (slot->key)
		erase(table->slots, slot);
	return true;
}

bool table_set(struct table *table, uint64_t key, uint64_t value)
{
	pthread_mutex_lock(&table->lock);
	table->version++;
	bool changed = change(table, key, value);
	table->version++;
	pthread_mutex_unlock(&table->lock);
	return changed;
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
