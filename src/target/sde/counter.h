// counter.h: created counters.
//
// No two threads add to the same word. The first to increment a counter owns a word in the counter
// itself, which is the shortest way there. Each other thread adds to its shard, an array with a slot
// for each counter. The value is the sum of those and of a base. A thread that exits leaves its shard, counts
// and all, to the next new thread, so nothing is folded or freed and a reader just walks the list.
//
// Signals: everything here but sde_counter_begin is async-signal-safe.
#pragma once

#include "target/sde/event.h"

// Once, before the first counter.
void sde_counters_start(void);
void sde_counters_after_fork(void);

// Makes the event a counter at 0. Needs the registry's lock.
void sde_counter_begin(struct event *event);

int64_t sde_counter_total(const struct event *event);
void sde_counter_store(struct event *event, int64_t value);
// A number that grows by this thread's increments alone.
int64_t sde_counter_own_share(const struct event *event);
// COUNTER_SCRATCH_SIZE bytes that come with this thread's shard, as their last user left them; or NULL.
void *sde_counter_scratch(void);
enum { COUNTER_SCRATCH_SIZE = 48 << 10 };

// What the counter's slots in tare's mirrors add up to.
int64_t sde_counter_mirrored(const struct event *event);
