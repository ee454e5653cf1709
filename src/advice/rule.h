// rule.h: one kind of advice. Its state starts zeroed.
#pragma once

#include <math.h>

#include "advice/finding.h"
#include "advice/operation.h"
#include "base/map.h"
#include "base/units.h"

struct rule {
	size_t state_size;
	void (*observe)(void *state, const struct operation *operation);
	// `span_s` runs from the first kernel or transfer to the last; it is NAN for a log.
	void (*conclude)(void *state, double span_s, findings_t *findings);
	void (*drop)(void *state);
};

extern const struct rule fusion_rule, upload_rule, small_transfer_rule, idle_rule, rebuild_rule;

// No advice is worth the reader's time for less.
#define LEAST_SAVING_S 0.001
#define SHORT_KERNEL_S 50e-6
// A launch that took longer was held up by something else, such as a compilation.
#define DEAREST_LAUNCH_S 100e-6

static inline bool is_significant(double saving_s, double span_s, double share)
{
	return saving_s >= LEAST_SAVING_S && saving_s >= share * span_s;
}

// What would be saved if the transfer were not made at all. A blocking call's own time is no guide: it
// includes the wait for earlier commands.
static inline double transfer_cost(const struct operation *transfer)
{
	double wake_up = transfer->flags & BLOCKING ? fmax(transfer->returned - transfer->end, 0) : 0;
	return fmax(transfer->dispatch_s, 0) + fmax(transfer->end - transfer->start, 0) + wake_up;
}

// The key's value, a zeroed allocation if it is new. NULL if it is new and the map has `most` entries
// already.
void *map_state(struct map *map, uint64_t key, size_t size, size_t most);

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return hash_number(hash_number(a) + b);
}
