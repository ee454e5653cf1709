// set.h: counting sets, as hash tables with linear probing.
//
// Threads: everything takes the set's lock, which costs next to nothing while one thread writes.
// Signals: a call that interrupts another on the same set gets SDE_EMISC.
#pragma once

#include "target/sde/lock.h"

struct set {
	struct lock lock;
	struct set_slot *slots;
	size_t capacity, size; // capacity is 0 or a power of two, and at least twice the size
	bool open;
	bool changed;   // since tare last got the members
	uint32_t forks; // how many lie between this process and the one that made the set
	struct sde_entry *entry;
	uint32_t listing, listing_room; // where tare gets the members
};

// Makes the event's set, or reopens it. Returns false if memory runs out.
bool sde_set_begin(struct event *event);
void sde_set_end(struct set *set);
int sde_set_clear(struct set *set);

// A malloc'ed list of the members, or NULL if there are none.
int sde_set_read(struct set *set, cset_list_object_t **out);

// Starts publishing the size. Members present now count only as far as they grow.
void sde_set_attach(struct set *set, struct sde_entry *entry);
// Publishes the most frequent members.
void sde_set_settle(struct set *set);
