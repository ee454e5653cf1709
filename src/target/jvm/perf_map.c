#include "target/jvm/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/device/channel.h"

static char path[32];

// Once tare has removed the file, anybody can put a file or a pipe in its place.
static int open_if_own(void)
{
	struct stat status;
	int fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_uid == geteuid()))
		return fd;
	close(fd);
	return -1;
}

void perf_map_open(void)
{
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		channel_send_bare(RECORD_PERF_MAP);
	else
		fd = open_if_own();
	if (fd >= 0) {
		close(fd);
		return;
	}
	channel_notice("compiled Java methods are not named in the samples: cannot create %s", path);
	path[0] = '\0';
}

// Opened for each line, so that the program never meets a descriptor that is not its own.
void perf_map_add(const void *code, size_t size, const char *name)
{
	int fd = path[0] ? open_if_own() : -1;
	if (fd < 0)
		return;
	char line[1024];
	int length = snprintf(line, sizeof(line), "%lx %zx %.960s\n", (unsigned long)code, size, name);
	if (write(fd, line, length) != length)
		channel_count_lost(1);
	close(fd);
}
