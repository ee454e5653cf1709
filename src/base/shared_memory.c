#include "base/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/memory.h"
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
	void *base = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return error_os(errno, "map shared memory");
	madvise(base, mapped, MADV_DONTDUMP);
	*memory = (struct shared_memory){ .fd = take_fd(&fd), .base = base, .mapped = mapped };
	snprintf(memory->path, sizeof(memory->path), "/proc/%d/fd/%d", getpid(), memory->fd);
	return NULL;
}

void shared_memory_destroy(struct shared_memory *memory)
{
	if (!memory->base)
		return;
	munmap(memory->base, memory->mapped);
	close(memory->fd);
	memory->base = NULL;
}
