// allowance.h: holds optional work to one part in `parts` of elapsed time, after a burst.
//
// Threads share it without a lock: a race only forgets a charge.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct allowance {
	uint32_t parts;
	uint32_t burst_ns;
	_Atomic int64_t paid_until;
};

// Nanoseconds that may be spent now; negative if overdrawn.
static inline int64_t allowance_left(struct allowance *allowance, uint64_t now)
{
	int64_t paid_until = atomic_load_explicit(&allowance->paid_until, memory_order_relaxed);
	int64_t left = ((int64_t)now - paid_until) / allowance->parts;
	return paid_until && left < allowance->burst_ns ? left : allowance->burst_ns;
}

static inline void allowance_spend(struct allowance *allowance, uint64_t now, uint64_t cost_ns)
{
	int64_t left = allowance_left(allowance, now) - (int64_t)cost_ns;
	atomic_store_explicit(&allowance->paid_until, (int64_t)now - left * allowance->parts,
			      memory_order_relaxed);
}
