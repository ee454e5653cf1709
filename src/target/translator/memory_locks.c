#include "target/translator/memory_locks.h"

#include "target/translator/mappings.h"
#include "target/translator/own_memory.h"

#include <sys/param.h>

enum { ONLY_COUNT = -1 };

// Returns the size of the program's mappings, or 0 if they cannot be listed.
static uint64_t lock_mappings(int flags)
{
	struct mappings list;
	uint64_t bytes = 0;
	if (!mappings_open(&list))
		return 0;
	for (struct mapping mapping; mappings_next(&list, &mapping);) {
		for (uint64_t start = mapping.start; start < mapping.end;) {
			struct span own = own_span_from(start);
			uint64_t length = MAX(MIN(own.start, mapping.end), start) - start;
			if (flags !=
			    ONLY_COUNT) // As with mlockall, pages that cannot be read are no failure.
				sys(SYS_mlock2, start, length, flags);
			bytes += length;
			start = own.end;
		}
	}
	mappings_close(&list);
	return bytes;
}

// Only the kernel knows whether the caller's capabilities count, so it is asked to lock too much.
static bool may_lock(uint64_t bytes)
{
	struct rlimit limit = { 0 };
	sys(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
	if (bytes <= limit.rlim_cur)
		return true;
	size_t too_much = limit.rlim_cur + PAGE_BYTES;
	void *trial = own_reserve(too_much, PROT_NONE);
	if (!trial)
		return false;
	long result = sys(SYS_mlock2, trial, too_much, MLOCK_ONFAULT);
	own_unmap(trial, too_much);
	return result == 0;
}

long memory_locks_lock_all(struct thread *thread, const uint64_t arguments[6])
{
	int flags = (int)arguments[0];
	uint64_t bytes = flags & MCL_CURRENT ? lock_mappings(ONLY_COUNT) : 0;
	if (!bytes || !may_lock(bytes)) // The kernel then gives the right reason.
		return guest_syscall(&thread->context, SYS_mlockall, arguments);
	long result = guest_syscall(&thread->context, SYS_mlockall,
				    (uint64_t[6]){ (flags & ~MCL_CURRENT) | MCL_FUTURE });
	if (result != 0)
		return result;
	if (!(flags & MCL_FUTURE))
		sys(SYS_munlockall);
	lock_mappings(flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	return 0;
}
