// runtime.h: small things that every device library needs.
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void restore_errno(const int *saved)
{
	errno = *saved;
}

// The program finds errno as it is now when the scope ends.
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) int saved_errno_ = errno

static inline uint64_t now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

// Holds optional work to one part in `parts` of elapsed time, after a burst. Threads share it without a lock:
// a race only forgets a charge.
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
