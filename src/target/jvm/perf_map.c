#include "target/jvm/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/device/channel.h"

static char path[32];

static bool is_own_file(const char *name)
{
	struct stat status;
	return !lstat(name, &status) && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

void perf_map_open(void)
{
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0) {
		close(fd);
		channel_send_bare(RECORD_PERF_MAP);
	} else if (!is_own_file(path)) {
		channel_notice("compiled Java methods are not named in the samples: cannot create %s", path);
		path[0] = '\0';
	}
}

// Opened for each line, so that the program never meets a descriptor that is not its own.
void perf_map_add(const void *code, size_t size, const char *name)
{
	int fd = path[0] ? open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	char line[1024];
	int length = snprintf(line, sizeof(line), "%lx %zx %.960s\n", (unsigned long)code, size, name);
	if (write(fd, line, length) != length)
		channel_count_lost(1);
	close(fd);
}
