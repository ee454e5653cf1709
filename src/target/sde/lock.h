// lock.h: a lock that costs no atomic instruction while only one thread writes.
//
// The first writer becomes the favourite, and enters with two plain stores. Any other thread takes the
// spin lock, withdraws the favour, and uses membarrier(2) in place of the fence that the favourite left
// out. A reader gives the favour back; a second writer ends it for good.
//
// Signals: a thread that interrupted itself inside the lock gets LOCK_NESTED instead of a deadlock.
#pragma once

#include "target/sde/event.h"

enum lock_purpose { LOCK_TO_READ, LOCK_TO_WRITE };
enum lock_hold { LOCK_FAVOURED, LOCK_SPUN, LOCK_NESTED };

struct lock {
	_Atomic uintptr_t door;      // first_writer while it is outside, else 0; only it writes this
	_Atomic uintptr_t favourite; // first_writer or 0
	_Atomic uintptr_t holder;
	_Atomic uintptr_t first_writer;
	bool contested;
	enum lock_hold hold_for_fork;
};

static inline void lock_release_favoured(struct lock *lock)
{
	atomic_store_explicit(&lock->door, this_thread(), memory_order_release);
}

static inline bool lock_try_favoured(struct lock *lock)
{
	uintptr_t self = this_thread();
	if (unlikely(atomic_load_explicit(&lock->door, memory_order_relaxed) != self))
		return false;
	atomic_store_explicit(&lock->door, 0, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(atomic_load_explicit(&lock->favourite, memory_order_acquire) == self))
		return true;
	lock_release_favoured(lock);
	return false;
}

enum lock_hold sde_lock_spin(struct lock *lock, enum lock_purpose purpose);
void sde_lock_release_spun(struct lock *lock);

static inline enum lock_hold lock_acquire(struct lock *lock, enum lock_purpose purpose)
{
	return lock_try_favoured(lock) ? LOCK_FAVOURED : sde_lock_spin(lock, purpose);
}

static inline void lock_release(struct lock *lock, enum lock_hold hold)
{
	if (hold == LOCK_FAVOURED)
		lock_release_favoured(lock);
	else if (hold == LOCK_SPUN)
		sde_lock_release_spun(lock);
}

void sde_lock_before_fork(struct lock *lock);
void sde_lock_after_fork_in_parent(struct lock *lock);
void sde_lock_after_fork_in_child(struct lock *lock);

// Whether the kernel can run a fence on every other thread, so that they can do without their own.
extern bool sde_can_fence_others;
// Returns false if it had to wait for the same effect instead.
bool sde_fence_others(void);

// One step of a wait loop; `attempts` starts at 0. Spins at first, then yields, then sleeps.
void sde_back_off(unsigned *attempts);
