#include "target/translator/code_changes.h"

#include "target/translator/channel.h"
#include "target/translator/code_cache.h"
#include "target/translator/notes.h"
#include "target/translator/recorder.h"
#include "target/translator/rseq.h"
#include "target/translator/threads.h"

#include <linux/membarrier.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/stat.h>

enum { ADVICE_FREE = 8, ADVICE_DONTNEED_LOCKED = 24, ADVICE_GUARD_INSTALL = 102 };

// channel->pokes has a count of pages above the number of the latest one.
enum { POKED_PAGE_BITS = 36 };
#define POKED_PAGE_MASK ((1ULL << POKED_PAGE_BITS) - 1)

static bool discards_contents(int advice)
{
	return advice == MADV_DONTNEED || advice == ADVICE_FREE || advice == ADVICE_DONTNEED_LOCKED ||
	       advice == ADVICE_GUARD_INSTALL;
}

static void forget_replaced(long number, const uint64_t arguments[6])
{
	if (number == SYS_shmdt || number == SYS_shmat) { // They do not say how much they unmap.
		bool replaces = number == SYS_shmat && arguments[2] & SHM_REMAP;
		code_cache_forget(arguments[number == SYS_shmat], replaces ? UINT64_MAX : 1);
		return;
	}
	if ((number == SYS_mmap && !(arguments[3] & MAP_FIXED)) ||
	    (number == SYS_madvise && !discards_contents((int)arguments[2])))
		return;
	code_cache_forget(arguments[0], arguments[1]);
	if (number == SYS_mremap && arguments[3] & MREMAP_FIXED)
		code_cache_forget(arguments[4], arguments[2]);
}

static void note_mapping(uint64_t address, const uint64_t arguments[6])
{
	struct stat file = { 0 };
	if (arguments[2] & PROT_EXEC) // Code that was here may have gone unseen, as by MADV_DONTFORK.
		code_cache_forget(address, arguments[1]);
	if (arguments[3] & MAP_SHARED && !(arguments[3] & MAP_ANONYMOUS) &&
	    (sys(SYS_fcntl, arguments[4], F_GETFL) & O_ACCMODE) == O_RDWR &&
	    sys(SYS_fstat, arguments[4], &file) == 0)
		code_cache_forget_file(file.st_ino, true);
}

// Before, since another thread may reuse the range at once; after, since one may have looked meanwhile.
long code_changes_map(struct thread *thread, long number, const uint64_t arguments[6])
{
	forget_replaced(number, arguments);
	long result = guest_syscall(&thread->context, number, arguments);
	forget_replaced(number, arguments);
	if (number == SYS_mmap && !sys_failed(result))
		note_mapping(result, arguments);
	if ((number == SYS_mmap || number == SYS_mremap) && !sys_failed(result))
		notes_mapping(thread, number, arguments, result);
	return result;
}

// Every process is told. One that was not meant loses some translations at worst.
static void announce_poke(uint64_t address, uint64_t bytes)
{
	uint64_t page = address / PAGE_BYTES & POKED_PAGE_MASK, before = atomic_load(&channel->pokes);
	uint64_t pages = address % PAGE_BYTES + bytes > PAGE_BYTES ? 2 : 1;
	while (!atomic_compare_exchange_weak(&channel->pokes, &before,
					     ((before >> POKED_PAGE_BITS) + pages) << POKED_PAGE_BITS | page))
		;
}

void code_changes_catch_up(void)
{
	static _Atomic uint64_t seen;
	uint64_t before = atomic_load(&seen), now = atomic_load(&channel->pokes);
	if (now == before)
		return;
	if ((now >> POKED_PAGE_BITS) - (before >> POKED_PAGE_BITS) == 1)
		code_cache_forget((now & POKED_PAGE_MASK) * PAGE_BYTES, PAGE_BYTES);
	else
		code_cache_forget(0, UINT64_MAX);
	atomic_store(&seen, now);
}

long code_changes_write(struct thread *thread, long number, const uint64_t arguments[6])
{
	long written = guest_syscall(&thread->context, number, arguments);
	uint64_t fd = arguments[number == SYS_splice || number == SYS_copy_file_range ? 2 : 0];
	struct stat file = { 0 };
	if (written <= 0 || sys(SYS_fstat, fd, &file) != 0 || !S_ISREG(file.st_mode))
		return written;
	if (file.st_size) {
		code_cache_forget_file(file.st_ino, false);
		return written;
	}
	// A file that stays empty is the kernel's. In /proc/PID/mem, the offset is an address.
	bool has_offset = number == SYS_pwrite64 || number == SYS_pwritev || number == SYS_pwritev2;
	long offset = has_offset ? (long)arguments[3] : -1;
	if (offset == -1)
		offset = sys(SYS_lseek, fd, 0, SEEK_CUR) - written;
	if (offset >= PAGE_BYTES)
		announce_poke(offset, written);
	return written;
}

long code_changes_ptrace(struct thread *thread, const uint64_t arguments[6])
{
	long result = guest_syscall(&thread->context, SYS_ptrace, arguments);
	if (result == 0 && (arguments[0] == PTRACE_POKETEXT || arguments[0] == PTRACE_POKEDATA))
		announce_poke(arguments[2], sizeof(long));
	if (result == 0)
		channel->has_tracers = true;
	return result;
}

// The caller relies on no thread going on with instructions that it fetched earlier, or in a critical
// section.
long code_changes_membarrier(struct thread *thread, const uint64_t arguments[6])
{
	int command = (int)arguments[0];
	long result = guest_syscall(&thread->context, SYS_membarrier, arguments);
	if (result == 0 && (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE ||
			    command == MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ)) {
		recorder_stop(thread);
		threads_pause(NULL);
		rseq_preempt_all();
		threads_resume();
	}
	return result;
}
