#include "target/sde/set.h"

#include <stdlib.h>

#include "target/sde/hash.h"
#include "target/sde/registry.h"
#include "target/sde/window.h"

struct element {
	uint64_t count;
	uint64_t inherited; // the count at the last fork, once `forks` has caught up with the set's
	uint32_t forks;
	uint32_t type_id;
	size_t size, key_size;
	unsigned char bytes[]; // the larger of the two sizes
};

struct set_slot {
	uint64_t hash;
	struct element *element; // NULL if the slot is free
};

struct key {
	const void *bytes;
	size_t size;
	uint32_t type_id;
	uint64_t hash;
};

static struct key make_key(const void *bytes, size_t size, uint32_t type_id)
{
	return (struct key){ bytes, size, type_id, hash_bytes(bytes, size, type_id) };
}

// The slot that holds the key, or the free one where it belongs.
static struct set_slot *find_slot(const struct set *set, const struct key *key)
{
	for (size_t i = key->hash;; i++) {
		struct set_slot *slot = &set->slots[i & (set->capacity - 1)];
		const struct element *element = slot->element;
		if (!element ||
		    (slot->hash == key->hash && element->type_id == key->type_id &&
		     element->key_size == key->size && !memcmp(element->bytes, key->bytes, key->size)))
			return slot;
	}
}

static bool grow(struct set *set)
{
	size_t capacity = set->capacity ? 2 * set->capacity : 16;
	struct set_slot *slots = calloc(capacity, sizeof(*slots));
	if (!slots)
		return false;
	for (size_t old = 0; old < set->capacity; old++) {
		if (!set->slots[old].element)
			continue;
		size_t i = set->slots[old].hash & (capacity - 1);
		while (slots[i].element)
			i = (i + 1) & (capacity - 1);
		slots[i] = set->slots[old];
	}
	free(set->slots);
	set->slots = slots;
	set->capacity = capacity;
	return true;
}

// Frees a slot, and moves back those after it that a search would otherwise no longer reach.
static void vacate(struct set *set, size_t hole)
{
	size_t mask = set->capacity - 1;
	for (size_t i = (hole + 1) & mask; set->slots[i].element; i = (i + 1) & mask)
		if (((i - set->slots[i].hash) & mask) >= ((i - hole) & mask)) {
			set->slots[hole] = set->slots[i];
			hole = i;
		}
	set->slots[hole].element = NULL;
}

static void resize(struct set *set, size_t size)
{
	set->size = size;
	if (set->entry)
		atomic_store_explicit(&set->entry->value, size, memory_order_relaxed);
}

static void add_to_count(struct set *set, struct element *element, int change)
{
	if (element->forks != set->forks) {
		element->forks = set->forks;
		element->inherited = element->count;
	}
	element->count += (uint64_t)change;
	set->changed = true;
}

static int insert(struct set *set, const struct key *key, size_t size)
{
	if (2 * set->size >= set->capacity && !grow(set))
		return SDE_ENOMEM;
	struct set_slot *slot = find_slot(set, key);
	if (!slot->element) {
		size_t bytes = size > key->size ? size : key->size;
		struct element *element = bytes < PTRDIFF_MAX / 2 ? malloc(sizeof(*element) + bytes) : NULL;
		if (!element)
			return SDE_ENOMEM;
		*element = (struct element){ .type_id = key->type_id, .size = size, .key_size = key->size };
		memcpy(element->bytes, key->bytes, bytes);
		*slot = (struct set_slot){ key->hash, element };
		resize(set, set->size + 1);
	}
	add_to_count(set, slot->element, 1);
	return SDE_OK;
}

static void remove_one(struct set *set, const struct key *key)
{
	struct set_slot *slot = set->size ? find_slot(set, key) : NULL;
	if (!slot || !slot->element)
		return;
	add_to_count(set, slot->element, -1);
	if (slot->element->count)
		return;
	free(slot->element);
	vacate(set, (size_t)(slot - set->slots));
	resize(set, set->size - 1);
}

// Gives the set with its lock held, or else NULL and what the producer's call returns.
static inline struct set *enter(void *handle, const void *element, const char *function, enum lock_hold *hold,
				int *result)
{
	struct event *event = handle;
	*result = SDE_OK;
	if (!event || atomic_load_explicit(&event->gate, memory_order_acquire) != GATE_SET)
		event = sde_event_admit(handle, EVENT_SET, function, result);
	if (!event)
		return NULL;
	struct set *set = event->set;
	*hold = lock_acquire(&set->lock, LOCK_TO_WRITE);
	if (*hold != LOCK_NESTED && set->open && element)
		return set;
	lock_release(&set->lock, *hold);
	*result = *hold == LOCK_NESTED
			  ? SDE_EMISC
			  : refuse(SDE_EINVAL, "%s: the element for %s is NULL", function, event->name);
	return NULL;
}

int papi_sde_counting_set_insert(void *handle, size_t size, size_t key_size, const void *element,
				 uint32_t type_id)
{
	enum lock_hold hold;
	int result;
	struct set *set = enter(handle, element, __func__, &hold, &result);
	if (!set)
		return result;
	struct key key = make_key(element, key_size, type_id);
	result = insert(set, &key, size);
	lock_release(&set->lock, hold);
	return result;
}

int papi_sde_counting_set_remove(void *handle, size_t key_size, const void *element, uint32_t type_id)
{
	enum lock_hold hold;
	int result;
	struct set *set = enter(handle, element, __func__, &hold, &result);
	if (!set)
		return result;
	struct key key = make_key(element, key_size, type_id);
	remove_one(set, &key);
	lock_release(&set->lock, hold);
	return SDE_OK;
}

static void clear(struct set *set)
{
	for (size_t i = 0; i < set->capacity; i++)
		free(set->slots[i].element);
	free(set->slots);
	set->slots = NULL;
	set->capacity = 0;
	set->changed = true;
	resize(set, 0);
	if (set->entry)
		set->entry->baseline = 0;
}

int sde_set_clear(struct set *set)
{
	enum lock_hold hold = lock_acquire(&set->lock, LOCK_TO_READ);
	if (hold == LOCK_NESTED)
		return SDE_EMISC;
	clear(set);
	lock_release(&set->lock, hold);
	return SDE_OK;
}

bool sde_set_begin(struct event *event)
{
	if (!event->set && !(event->set = calloc(1, sizeof(struct set))))
		return false;
	enum lock_hold hold = lock_acquire(&event->set->lock, LOCK_TO_READ);
	event->set->open = true;
	lock_release(&event->set->lock, hold);
	return true;
}

void sde_set_end(struct set *set)
{
	enum lock_hold hold = lock_acquire(&set->lock, LOCK_TO_READ);
	if (hold == LOCK_NESTED)
		return;
	set->open = false;
	set->entry = NULL;
	clear(set);
	lock_release(&set->lock, hold);
}

static void free_list(cset_list_object_t *list)
{
	for (cset_list_object_t *next; list; list = next) {
		next = list->next;
		free(list->ptr);
		free(list);
	}
}

static cset_list_object_t *make_node(const struct element *element, cset_list_object_t *next)
{
	cset_list_object_t *node = malloc(sizeof(*node));
	void *copy = malloc(element->size ? element->size : 1);
	if (!node || !copy) {
		free(node);
		free(copy);
		return NULL;
	}
	*node = (cset_list_object_t){
		.count = element->count < UINT32_MAX ? (uint32_t)element->count : UINT32_MAX,
		.type_id = element->type_id,
		.type_size = element->size,
		.ptr = memcpy(copy, element->bytes, element->size),
		.next = next,
	};
	return node;
}

static int make_list(const struct set *set, cset_list_object_t **out)
{
	cset_list_object_t *list = NULL;
	for (size_t i = 0; i < set->capacity; i++) {
		if (!set->slots[i].element)
			continue;
		cset_list_object_t *node = make_node(set->slots[i].element, list);
		if (!node) {
			free_list(list);
			return SDE_ENOMEM;
		}
		list = node;
	}
	*out = list;
	return SDE_OK;
}

__attribute__((noinline)) int sde_set_read(struct set *set, cset_list_object_t **out)
{
	enum lock_hold hold = lock_acquire(&set->lock, LOCK_TO_READ);
	int result = hold == LOCK_NESTED ? SDE_EMISC : make_list(set, out);
	lock_release(&set->lock, hold);
	return result;
}

void sde_set_attach(struct set *set, struct sde_entry *entry)
{
	enum lock_hold hold = lock_acquire(&set->lock, LOCK_TO_READ);
	set->entry = entry;
	set->forks += entry->inherited;
	set->listing_room = set->listing = 0;
	set->changed = !entry->inherited;
	entry->value = set->size;
	entry->baseline = entry->inherited ? set->size : 0;
	lock_release(&set->lock, hold);
}

static uint64_t count_since_fork(const struct set *set, const struct element *element)
{
	if (!element || element->forks != set->forks || element->count < element->inherited)
		return 0;
	return element->count - element->inherited;
}

// Keeps `top` sorted, with at most `room` members. Returns how many it holds.
static size_t offer(struct sde_member *top, size_t held, size_t room, const struct element *element,
		    uint64_t count)
{
	size_t place = held;
	while (place && top[place - 1].count < count)
		place--;
	if (place == room)
		return held;
	held += held < room;
	memmove(&top[place + 1], &top[place], (held - 1 - place) * sizeof(*top));
	top[place] = (struct sde_member){ .count = count,
					  .size = element->size,
					  .key_size = element->key_size,
					  .type_id = element->type_id };
	size_t bytes = element->size > element->key_size ? element->size : element->key_size;
	memcpy(top[place].bytes, element->bytes, bytes < SDE_KEPT_BYTES ? bytes : SDE_KEPT_BYTES);
	return held;
}

static void publish_members(struct set *set)
{
	uint32_t room = set->size < SDE_KEPT_MEMBERS ? (uint32_t)set->size : SDE_KEPT_MEMBERS;
	set->entry->detail = 0;
	if (!set->listing || room > set->listing_room) {
		set->listing =
			sde_window_allocate(sizeof(struct sde_members) + room * sizeof(struct sde_member));
		set->listing_room = room;
	}
	if (!set->listing)
		return;
	struct sde_members *listing = sde_window_at(set->listing);
	size_t held = 0;
	for (size_t i = 0; i < set->capacity; i++) {
		uint64_t count = count_since_fork(set, set->slots[i].element);
		if (count)
			held = offer(listing->members, held, room, set->slots[i].element, count);
	}
	listing->kept = held;
	set->entry->detail = set->listing;
}

void sde_set_settle(struct set *set)
{
	enum lock_hold hold = lock_acquire(&set->lock, LOCK_TO_READ);
	if (hold != LOCK_NESTED && set->entry && set->changed) {
		publish_members(set);
		set->changed = false;
	}
	lock_release(&set->lock, hold);
}
