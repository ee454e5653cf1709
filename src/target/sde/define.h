// define.h: an event's life, from its definition to its removal.
#pragma once

#include "target/sde/event.h"
#include "target/sde/select.h"

// What the producer said, by kind; the rest stays zero.
struct definition {
	enum event_kind kind;
	enum sde_type type;
	bool instant;
	struct source source; // For a recorder, `module` holds the comparison function.
	struct ordering ordering;
	enum sde_operation operation;
	struct event *whole;
	unsigned part;
};

// These need the registry's lock.

// NULL unless the event is live.
struct event *sde_event_named(const struct library *library, const char *name);
// Makes the event, and a recorder's parts, or fills in its placeholder. If the name is taken, gives the
// event that has it. NULL if memory runs out.
struct event *sde_event_define(struct library *library, const char *name,
			       const struct definition *definition);

// Removes the event with this id, and a recorder's parts. Not under the registry's lock.
void sde_event_remove(uint32_t id);
