#include "target/sde/registry.h"

#include <pthread.h>
#include <stdlib.h>

#include "target/sde/hash.h"
#include "target/sde/lock.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct library *libraries;
static _Atomic bool all_disabled;

static struct {
	struct event **chains;
	size_t capacity, count;
} by_name;

// An outgrown table is never freed, so readers need no lock. An event may have another id by now.
static struct event **_Atomic by_id;
static uint32_t id_capacity;
static _Atomic uint32_t id_count;

static fast_thread_local unsigned pins_held;

void sde_registry_lock(void)
{
	pthread_mutex_lock(&mutex);
}

void sde_registry_unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

struct library *sde_library_open(const char *name, size_t length)
{
	struct library *library = libraries;
	while (library && (strncmp(library->name, name, length) != 0 || library->name[length]))
		library = library->next;
	if (!library) {
		library = calloc(1, sizeof(*library) + length + 1);
		if (!library)
			return NULL;
		memcpy(library->name, name, length);
		library->gate = GATE_LIBRARY;
		library->next = libraries;
		libraries = library;
	}
	if (!library->open)
		library->first_id = id_count;
	library->open = true;
	return library;
}

bool sde_library_is_disabled(const struct library *library)
{
	return all_disabled || (library && library->disabled);
}

void sde_library_set_disabled(struct library *library, bool disabled)
{
	atomic_store(library ? &library->disabled : &all_disabled, disabled);
	sde_event_each(sde_event_update_gate);
}

static struct event **chain_for(const char *full_name)
{
	return &by_name.chains[hash_string(full_name) & (by_name.capacity - 1)];
}

static void add_to_chain(struct event *event)
{
	struct event **chain = chain_for(event->name);
	event->next_with_hash = *chain;
	*chain = event;
}

static void visit_chains(struct event **chains, size_t capacity, void (*visit)(struct event *))
{
	for (size_t i = 0; i < capacity; i++)
		for (struct event *event = chains[i], *next; event; event = next) {
			next = event->next_with_hash;
			visit(event);
		}
}

void sde_event_each(void (*visit)(struct event *))
{
	visit_chains(by_name.chains, by_name.capacity, visit);
}

static bool grow_chains(void)
{
	struct event **old = by_name.chains;
	size_t old_capacity = by_name.capacity, capacity = old_capacity ? 2 * old_capacity : 64;
	struct event **chains = calloc(capacity, sizeof(struct event *));
	if (!chains)
		return false;
	by_name.chains = chains;
	by_name.capacity = capacity;
	visit_chains(old, old_capacity, add_to_chain);
	free(old);
	return true;
}

struct event *sde_event_find(const char *full_name)
{
	struct event *event = by_name.count ? *chain_for(full_name) : NULL;
	while (event && strcmp(event->name, full_name) != 0)
		event = event->next_with_hash;
	return event;
}

struct event *sde_event_intern(const char *full_name)
{
	struct event *event = sde_event_find(full_name);
	if (event)
		return event;
	if (by_name.count == by_name.capacity && !grow_chains())
		return NULL;
	size_t name_size = strlen(full_name) + 1, alignment = _Alignof(struct event);
	event = aligned_alloc(alignment, (sizeof(*event) + name_size + alignment - 1) & -alignment);
	if (!event)
		return NULL;
	memset(event, 0, sizeof(*event));
	memcpy(event->name, full_name, name_size);
	event->gate = GATE_CLOSED;
	event->kind = EVENT_DEAD;
	add_to_chain(event);
	by_name.count++;
	return event;
}

static bool grow_ids(void)
{
	uint32_t capacity = id_capacity ? 2 * id_capacity : 64;
	struct event **table = calloc(capacity + 1, sizeof(struct event *));
	if (!table)
		return false;
	if (by_id)
		memcpy(table, by_id, id_capacity * sizeof(struct event *));
	table[capacity] = (struct event *)by_id; // so that leak checkers find it
	by_id = table;
	id_capacity = capacity;
	return true;
}

bool sde_event_enrol(struct event *event, struct library *library)
{
	uint32_t id = id_count;
	if (id == INT32_MAX || (id == id_capacity && !grow_ids()))
		return false;
	event->id = id;
	event->library = library;
	event->description = event->name;
	event->baseline = 0;
	event->overflow_requests = 0;
	by_id[id] = event;
	id_count = id + 1;
	return true;
}

void sde_event_withdraw(struct event *event)
{
	event->kind = EVENT_DEAD;
	sde_event_update_gate(event);
}

static uint64_t gate_for(const struct event *event)
{
	if (sde_library_is_disabled(event->library))
		return GATE_CLOSED;
	switch (atomic_load(&event->kind)) {
	case EVENT_COUNTER:
		return event->overflow_requests || !event->owner ? GATE_CLOSED : GATE_COUNTER + event->slot;
	case EVENT_SET:
		return GATE_SET;
	default:
		return GATE_CLOSED;
	}
}

void sde_event_update_gate(struct event *event)
{
	// If another thread changes the inputs meanwhile, whoever stores last sees the change.
	uint64_t gate;
	do {
		event->gate = gate = gate_for(event);
		event->owner_gate =
			gate >= GATE_COUNTER ? event->owner + (event->owned_mirror ? OWNER_MIRRORS : 0) : 0;
	} while (gate != gate_for(event));
}

uint32_t sde_event_id_count(void)
{
	return id_count;
}

struct event *sde_event_once_numbered(uint32_t id)
{
	return likely(id < id_count) ? by_id[id] : NULL;
}

// A revived event gets its new id before its kind.
static bool is_numbered(const struct event *event, uint32_t id)
{
	return event->kind != EVENT_DEAD && event->id == id;
}

struct event *sde_event_by_id(uint32_t id)
{
	struct event *event = sde_event_once_numbered(id);
	return event && is_numbered(event, id) ? event : NULL;
}

static bool is_first_reader(struct event *event)
{
	uintptr_t first = atomic_load_explicit(&event->first_reader, memory_order_relaxed);
	if (unlikely(!first) && sde_can_fence_others)
		return atomic_compare_exchange_strong(&event->first_reader, &first, this_thread());
	return first == this_thread();
}

static inline void add_first_readers_pins(struct event *event, int change)
{
	pins_held += (unsigned)change;
	uint32_t pins = atomic_load_explicit(&event->first_readers_pins, memory_order_relaxed);
	atomic_store_explicit(&event->first_readers_pins, pins + (uint32_t)change, memory_order_release);
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void add_pins(struct event *event, int change)
{
	if (likely(is_first_reader(event))) {
		add_first_readers_pins(event, change);
	} else {
		pins_held += (unsigned)change;
		event->pins += (uint32_t)change;
	}
}

bool sde_event_pin_again(struct event *event)
{
	if (unlikely(atomic_load_explicit(&event->first_reader, memory_order_relaxed) != this_thread()))
		return false;
	add_first_readers_pins(event, 1);
	return true;
}

void sde_event_unpin_again(struct event *event)
{
	add_first_readers_pins(event, -1);
}

struct event *sde_event_pin(uint32_t id)
{
	struct event *event = sde_event_by_id(id);
	if (!event)
		return NULL;
	add_pins(event, 1);
	if (likely(is_numbered(event, id)))
		return event;
	add_pins(event, -1);
	return NULL;
}

void sde_event_unpin(struct event *event)
{
	add_pins(event, -1);
}

static bool is_pinned(const struct event *event)
{
	return event->pins || event->first_readers_pins;
}

static void forget_pins(struct event *event)
{
	if (is_pinned(event))
		event->pins = event->first_readers_pins = 0;
}

void sde_registry_after_fork(void)
{
	if (!pins_held)
		sde_event_each(forget_pins);
}

void sde_event_drain(struct event *event)
{
	enum { PATIENCE = 10000 }; // about a second

	// A callback that unregisters an event would wait for itself.
	if (pins_held)
		return;
	if (event->first_reader && event->first_reader != this_thread())
		sde_fence_others();
	for (unsigned attempts = 0; is_pinned(event) && attempts < PATIENCE;)
		sde_back_off(&attempts);
}

struct event *sde_event_admit(void *handle, enum event_kind kind, const char *function, int *result)
{
	*result = SDE_OK;
	if (!handle)
		return NULL;
	struct event *event = event_from_handle(handle);
	if (sde_library_is_disabled(event ? event->library : NULL))
		return NULL;
	if (event && event->kind == kind)
		return event;
	*result = refuse(SDE_EINVAL, "%s: the handle is of another kind, or was unregistered", function);
	return NULL;
}
