#include "base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "base/invariant.h"
#include "base/memory.h"
#include "base/scope.h"
#include "base/units.h"

// When a thread ends, the kernel marks the word that lies at one distance from each entry of its list.
// The program must not reach the list, so an entry has a private page, just before a second mapping of
// the header.
static _Thread_local struct robust_list_head attended = {
	.futex_offset = PAGE_SIZE + offsetof(struct shared_header, owner)
};

size_t shared_memory_limit(void)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_FSIZE, &limit) ? SIZE_MAX : limit.rlim_cur;
}

struct error *shared_memory_create(struct shared_memory *memory, const char *label, size_t size,
				   size_t mapped)
{
	scoped(fd) int fd = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (size > shared_memory_limit()) // ftruncate() would raise SIGXFSZ.
		return error_new("the limit on file sizes (ulimit -f) must be at least %s, for shared memory",
				 format_size((double)size).text);
	if (fd < 0 || fchmod(fd, 0600) || ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return error_os(errno, "create shared memory");
	void *base = shared_memory_map(&(struct shared_memory){ fd }, 0, mapped, PROT_READ | PROT_WRITE);
	if (!base)
		return error_os(errno, "map shared memory");
	*memory = (struct shared_memory){ .fd = take_fd(&fd), .base = base, .mapped = mapped };
	snprintf(memory->path, sizeof(memory->path), "/proc/%d/fd/%d", getpid(), memory->fd);
	return NULL;
}

struct error *shared_memory_sign(struct shared_memory *memory, off_t offset, uint64_t layout)
{
	uint64_t identity;
	if (getrandom(&identity, sizeof(identity), 0) < 0)
		return error_os(errno, "sign shared memory");
	char *pages = mmap(NULL, 2 * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return error_os(errno, "map shared memory");
	struct robust_list *entry = (struct robust_list *)pages;
	struct shared_header *header = mmap(pages + PAGE_SIZE, PAGE_SIZE, PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_FIXED, memory->fd, offset);
	if (header == MAP_FAILED) {
		struct error *error = error_os(errno, "map shared memory");
		munmap(pages, 2 * PAGE_SIZE);
		return error;
	}
	entry->next = attended.list.next ?: &attended.list;
	attended.list.next = entry;
	syscall(SYS_set_robust_list, &attended, sizeof(attended));
	*header = (struct shared_header){ layout, identity, gettid() };
	memory->header = header;
	return NULL;
}

void shared_memory_abandon(struct shared_memory *memory)
{
	if (!memory->header)
		return;
	memory->header->owner = 0;
	struct robust_list *entry = (struct robust_list *)((char *)take(memory->header) - PAGE_SIZE);
	struct robust_list *before = &attended.list;
	for (; before->next != entry; before = before->next)
		INVARIANT(before->next && before->next != &attended.list);
	before->next = entry->next;
	munmap(entry, 2 * PAGE_SIZE);
}

void *shared_memory_map(const struct shared_memory *memory, off_t offset, size_t size, int protection)
{
	void *part = mmap(NULL, size, protection, MAP_SHARED, memory->fd, offset);
	if (part == MAP_FAILED)
		return NULL;
	madvise(part, size, MADV_DONTDUMP);
	return part;
}

bool shared_memory_discard(const struct shared_memory *memory, off_t offset, size_t size)
{
	return !fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, (off_t)size);
}

char *shared_memory_offer(const struct shared_memory *memory, const char *place)
{
	struct stat status = { 0 };
	fstat(memory->fd, &status);
	return eformat("%ju:%s", (uintmax_t)status.st_ino, place);
}

void shared_memory_destroy(struct shared_memory *memory)
{
	if (!memory->base)
		return;
	shared_memory_abandon(memory);
	munmap(memory->base, memory->mapped);
	close(memory->fd);
	memory->base = NULL;
}
