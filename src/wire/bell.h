// bell.h: how either side of shared memory sleeps until the other has news.
//
//       for (uint32_t rings; rings = bell_rings(bell), !has_come();)          make_it_come();
//               bell_wait(bell, rings, NAP_MS);                               bell_ring(bell);
//
// No ring after bell_rings() is missed. A ring makes a system call only if somebody sleeps.
// Kills: a killed sleeper costs later rings that call, and what a killed ringer left undone the next does.
// Signals: all of it is async-signal-safe, and zeroed memory is a bell.
#pragma once

#include <asm/errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// tare, the agent and the translator each make system calls in their own way. Gives -errno on failure.
__attribute__((visibility("hidden"))) long futex_call(void *word, int operation, uint32_t value,
						      const struct timespec *timeout);

enum { UNTIL_WOKEN = 0 };

// Sleeps if the word has this value, for less than a second or UNTIL_WOKEN. False if the time ran out.
static inline bool futex_wait(void *word, uint32_t value, unsigned most_ms)
{
	struct timespec timeout = { .tv_nsec = most_ms * 1000000L };
	return futex_call(word, FUTEX_WAIT, value, most_ms == UNTIL_WOKEN ? NULL : &timeout) != -ETIMEDOUT;
}

static inline void futex_wake_all(void *word)
{
	futex_call(word, FUTEX_WAKE, INT32_MAX, NULL);
}

struct bell {
	_Atomic uint32_t rings, sleepers;
};

static inline uint32_t bell_rings(const struct bell *bell)
{
	return bell->rings;
}

// Sleeps unless it has rung since it had these `rings`. False if the time ran out.
static inline bool bell_wait(struct bell *bell, uint32_t rings, unsigned most_ms)
{
	bell->sleepers++;
	bool is_in_time = futex_wait(&bell->rings, rings, most_ms);
	bell->sleepers--;
	return is_in_time;
}

static inline void bell_ring(struct bell *bell)
{
	bell->rings++;
	if (bell->sleepers)
		futex_wake_all(&bell->rings);
}
