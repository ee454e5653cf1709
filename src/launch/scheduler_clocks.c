#include "launch/scheduler_clocks.h"

#include <fcntl.h>

#include "base/memory.h"
#include "base/scope.h"

int scheduler_clocks_open(pid_t pid, pid_t tid)
{
	scoped(mem) char *path = eformat("/proc/%d/task/%d/schedstat", pid, tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool scheduler_clocks_read(int fd, struct scheduler_clocks *clocks)
{
	char text[96] = "", *at = text;
	if (fd < 0 || pread(fd, text, sizeof(text) - 1, 0) <= 0)
		return false;
	clocks->on_cpu_s = 1e-9 * (double)strtoull(at, &at, 10);
	clocks->ready_s = 1e-9 * (double)strtoull(at, &at, 10);
	clocks->timeslices = strtoll(at, &at, 10);
	return true;
}

struct scheduler_clocks scheduler_clocks_of(pid_t pid, pid_t tid)
{
	scoped(fd) int fd = scheduler_clocks_open(pid, tid);
	struct scheduler_clocks clocks = { 0 };
	scheduler_clocks_read(fd, &clocks);
	return clocks;
}
