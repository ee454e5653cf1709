#include "base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/scope.h"
#include "base/units.h"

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
	munmap(memory->base, memory->mapped);
	close(memory->fd);
	memory->base = NULL;
}
