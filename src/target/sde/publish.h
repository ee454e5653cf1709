// publish.h: tells tare which events there are. Without tare, these do nothing.
//
// Threads: all need the registry's lock.
#pragma once

#include "target/sde/event.h"

// After the event's fields are set, and before its kind is stored.
void sde_publish(struct event *event, enum event_kind kind);
void sde_publish_description(const struct event *event);
void sde_publish_member(struct event *group, struct event *member);
// After the event has been settled.
void sde_unpublish(struct event *event);

// In a forked child that holds every lock: publishes the inherited events in a new window.
void sde_publish_after_fork(void);
