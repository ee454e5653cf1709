#include "follow/silent_exit.h"

#include <string.h>
#include <sys/ioctl.h>

#include "launch/child.h"
#include "launch/proc.h"

enum { UNKNOWN = -1, KILLED_SOMEHOW = 128 };

int silent_exit_watch(pid_t pid)
{
	enum { PIDFD_OPEN = 434, SPARE_DESCRIPTORS = 256 };
	scoped(fd) int fd = (int)syscall(PIDFD_OPEN, pid, 0);
	return fd < SPARE_DESCRIPTORS ? take_fd(&fd) : -1;
}

static int status_while_exiting(pid_t pid)
{
	enum { FLAGS_FIELD = 9, EXIT_CODE_FIELD = 52, PF_EXITING = 4 };
	scoped(mem) char *stat = proc_read(pid, "stat", NULL);
	char *at = stat ? strrchr(stat, ')') : NULL; // the end of the second field
	for (int field = 3; at && (at = strchr(at + 1, ' ')); field++)
		if (field == FLAGS_FIELD && !(strtoul(at, NULL, 10) & PF_EXITING))
			break;
		else if (field == EXIT_CODE_FIELD)
			return (int)strtol(at, NULL, 10);
	return UNKNOWN;
}

// PIDFD_GET_INFO, from Linux 6.15.
static int status_once_reaped(int pidfd)
{
	enum { INFO_EXIT = 1 << 3 };
	struct {
		uint64_t mask, group;
		uint32_t ids[11];
		int32_t status;
	} info = { INFO_EXIT };
	return !ioctl(pidfd, _IOWR(0xff, 11, info), &info) && info.mask & INFO_EXIT ? info.status : UNKNOWN;
}

void silent_exit_report(struct follower *follower, const struct space *space)
{
	int status = status_while_exiting(space->pid);
	if (status == UNKNOWN)
		status = status_once_reaped(space->pidfd);
	bool would_have_told = !space->is_sandboxed && !space->retired_for && !space->is_attached &&
			       !space->was_unfollowed && !follower->host.board->missed_execs;
	int failure = status != UNKNOWN                                 ? shell_status(status)
		      : would_have_told && !proc_is_running(space->pid) ? KILLED_SOMEHOW
									: 0;
	if (failure)
		event_queue_post(&follower->events, (struct follow_event){ PROCESS_ENDED, space->pid,
									   space->pid, .failure = failure });
}
