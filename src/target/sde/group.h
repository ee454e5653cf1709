// group.h: the members of a group.
//
// A member is held by id, so one that is unregistered simply drops out. Nodes are reused and never
// freed, so readers walk the list without a lock. Changes need the registry's lock.
#pragma once

#include "target/sde/event.h"

struct member {
	_Atomic uint32_t id;
	struct member *next;
};

// Whether `event` is `other`, or a group that holds it at any depth.
bool sde_group_reaches(const struct event *event, const struct event *other);
// Returns false if memory runs out.
bool sde_group_add(struct event *group, const struct event *event);
void sde_group_clear(struct event *group);
