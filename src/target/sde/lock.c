#include "target/sde/lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool sde_can_fence_others;

// Registering is quick only while the process has one thread, so it is done at load.
__attribute__((constructor)) static void register_for_fences(void)
{
	int saved_errno = errno;
	sde_can_fence_others = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
	errno = saved_errno;
}

// A raw system call, since libc's nanosleep is a cancellation point.
static void sleep_for(long nanoseconds)
{
	struct timespec left = { .tv_nsec = nanoseconds };
	while (syscall(SYS_nanosleep, &left, &left) && errno == EINTR)
		;
}

void sde_back_off(unsigned *attempts)
{
	enum { SPINS = 7, YIELDS = 50, NAP_NS = 50000 };
	unsigned attempt = (*attempts)++;
	if (attempt < SPINS) {
		for (unsigned i = 0; i < 4u << attempt; i++)
			__builtin_ia32_pause();
		return;
	}
	int saved_errno = errno;
	if (attempt < SPINS + YIELDS)
		syscall(SYS_sched_yield);
	else
		sleep_for(NAP_NS);
	errno = saved_errno;
}

// A seccomp filter installed since load can make the kernel refuse. A sleep
// then stands in: a store leaves its core's buffer within microseconds.
bool sde_fence_others(void)
{
	int saved_errno = errno;
	bool fenced = !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	if (!fenced)
		sleep_for(10000000);
	errno = saved_errno;
	return fenced;
}

static void withdraw_favour(struct lock *lock, uintptr_t self)
{
	uintptr_t favourite = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
	if (!favourite)
		return;
	atomic_store(&lock->favourite, 0);
	if (favourite == self)
		return;
	if (!sde_fence_others())
		lock->contested = true;
	for (unsigned attempts = 0; !atomic_load_explicit(&lock->door, memory_order_acquire);)
		sde_back_off(&attempts);
}

static bool is_inside(struct lock *lock, uintptr_t self)
{
	return atomic_load_explicit(&lock->holder, memory_order_relaxed) == self ||
	       (atomic_load_explicit(&lock->first_writer, memory_order_relaxed) == self &&
		!atomic_load_explicit(&lock->door, memory_order_relaxed));
}

enum lock_hold sde_lock_spin(struct lock *lock, enum lock_purpose purpose)
{
	uintptr_t self = this_thread(), nobody = 0;
	if (is_inside(lock, self))
		return LOCK_NESTED;
	for (unsigned attempts = 0; !atomic_compare_exchange_weak(&lock->holder, &nobody, self); nobody = 0)
		sde_back_off(&attempts);
	withdraw_favour(lock, self);
	if (purpose == LOCK_TO_WRITE) {
		uintptr_t first = atomic_load_explicit(&lock->first_writer, memory_order_relaxed);
		if (!first)
			lock->door = lock->first_writer = self;
		else if (first != self)
			lock->contested = true;
	}
	return LOCK_SPUN;
}

void sde_lock_release_spun(struct lock *lock)
{
	if (!lock->contested && sde_can_fence_others) {
		uintptr_t first = atomic_load_explicit(&lock->first_writer, memory_order_relaxed);
		atomic_store_explicit(&lock->favourite, first, memory_order_release);
	}
	atomic_store_explicit(&lock->holder, 0, memory_order_release);
}

void sde_lock_before_fork(struct lock *lock)
{
	lock->hold_for_fork = lock_acquire(lock, LOCK_TO_READ);
}

void sde_lock_after_fork_in_parent(struct lock *lock)
{
	lock_release(lock, lock->hold_for_fork);
}

void sde_lock_after_fork_in_child(struct lock *lock)
{
	// The threads that the lock remembers are gone.
	if (lock->hold_for_fork != LOCK_NESTED)
		*lock = (struct lock){ 0 };
}
