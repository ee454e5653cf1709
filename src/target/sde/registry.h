// registry.h: finds libraries by name, and events by name and by id.
//
// Threads: one mutex guards every change and every look-up by name. The producer's code never runs
//   under it. Look-ups by id take no lock and are async-signal-safe.
#pragma once

#include "target/sde/event.h"

void sde_registry_lock(void);
void sde_registry_unlock(void);
// In the child, with the lock held: forgets the pins of the threads that are gone.
void sde_registry_after_fork(void);

// These need the lock, and give NULL if memory runs out.

// Finds or makes the library named by the first `length` bytes, and opens it.
struct library *sde_library_open(const char *name, size_t length);
// NULL if the name was never used. The event may be dead.
struct event *sde_event_find(const char *full_name);
// Finds the event, or makes a dead one.
struct event *sde_event_intern(const char *full_name);
// Gives a dead event a new id. It stays dead until its kind is stored.
bool sde_event_enrol(struct event *event, struct library *library);
// Kills the event and retires its id. Readers that have it pinned carry on.
void sde_event_withdraw(struct event *event);
// Calls `visit` on every event, dead ones too.
void sde_event_each(void (*visit)(struct event *));
// A NULL library is the switch for all of them.
void sde_library_set_disabled(struct library *library, bool disabled);

// These need no lock.

// Recomputes the event's gate from its kind, the switches and overflow.
void sde_event_update_gate(struct event *event);
// With NULL, whether all libraries are.
bool sde_library_is_disabled(const struct library *library);
uint32_t sde_event_id_count(void);
// The event that was given the id, whatever has become of it; or NULL.
struct event *sde_event_once_numbered(uint32_t id);
// NULL if the id is not that of a live event.
struct event *sde_event_by_id(uint32_t id);
// The same, and makes sde_event_drain wait until the event is unpinned.
struct event *sde_event_pin(uint32_t id);
void sde_event_unpin(struct event *event);
// Quicker, but only for the first thread that pinned the event; and the caller checks that it is still live.
bool sde_event_pin_again(struct event *event);
void sde_event_unpin_again(struct event *event);
// Waits until nobody reads a withdrawn event. It gives up after a while, as a callback may be waiting
// for a lock that the caller holds.
void sde_event_drain(struct event *event);

// For a producer's call that found the gate shut. Gives the event if the call should go ahead, and
// otherwise NULL and what the call returns.
struct event *sde_event_admit(void *handle, enum event_kind kind, const char *function, int *result);
