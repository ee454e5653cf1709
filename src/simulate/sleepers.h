// sleepers.h: tare's end of the channel's futexes.
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline void wake(_Atomic uint32_t *asleep)
{
	if (atomic_load(asleep) && atomic_exchange(asleep, 0))
		syscall(SYS_futex, asleep, FUTEX_WAKE, INT_MAX);
}

// Sleepers also look round by themselves, for the few chunks that are not worth a wake-up.
static inline void sleep_on(_Atomic uint32_t *asleep)
{
	syscall(SYS_futex, asleep, FUTEX_WAIT, 1, &(struct timespec){ .tv_nsec = 50000000 });
}
