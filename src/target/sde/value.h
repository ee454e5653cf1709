// value.h: reads the events whose value is one number.
//
// Signals: async-signal-safe, if the callbacks involved are. The event must be pinned.
#pragma once

#include "target/sde/event.h"

enum reading {
	READ_TOTAL,    // as the producer has it
	READ_FOR_TOOL, // less the tools' baseline, for DELTA events
	READ_AT_PROBE, // as READ_TOTAL, but guarded, and of created counters only this thread's share
};

// SDE_EINVAL for recorders, quartiles, sets and placeholders, and for what cannot be read.
int sde_value_read(struct event *event, enum reading reading, struct sde_value *value);
// Stores into a variable or a created counter.
int sde_value_write(struct event *event, union sde_number number);

// Short ways to READ_FOR_TOOL of an event that once had the id, and is not pinned. Each gives false where
// only sde_value_read() will do.

// A created counter or a lasting variable.
bool sde_value_peek(const struct event *event, uint32_t id, long long *value);
// A group of those that hold integers.
bool sde_value_peek_group(const struct event *group, uint32_t id, long long *value);
// A variable or a callback, as `kind` says, that is in no module which could be unloaded.
bool sde_value_fetch(struct event *event, enum event_kind kind, uint32_t id, long long *value);
