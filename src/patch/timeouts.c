#include "patch/timeouts.h"

#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "launch/thread_state.h"

enum { EPOLL_PWAIT2 = 441 };

static struct timeout timespec_in(int memory, const struct blocked_call *call, int argument)
{
	struct timespec time;
	if (!call->arguments[argument] ||
	    !remote_read(memory, call->arguments[argument], &time, sizeof(time)))
		return (struct timeout){ TIMEOUT_NONE };
	return (struct timeout){ TIMEOUT_TIMESPEC, (double)time.tv_sec + 1e-9 * (double)time.tv_nsec,
				 argument };
}

// Closing a copy of any other kind of file could flush it.
static struct timeout socket_timeout(pid_t pid, int file, int event)
{
	scoped(mem) char *path = eformat("/proc/%d/fd/%d", pid, file);
	char kind[sizeof("socket:") - 1];
	if (readlink(path, kind, sizeof(kind)) != sizeof(kind) || memcmp(kind, "socket:", sizeof(kind)) != 0)
		return (struct timeout){ TIMEOUT_NONE };
	scoped(fd) int copy = proc_copy_descriptor(pid, file);
	struct timeval time = { 0 };
	if (getsockopt(copy, SOL_SOCKET, event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &time,
		       &(socklen_t){ sizeof(time) }))
		return (struct timeout){ TIMEOUT_OPAQUE };
	double seconds = (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
	return (struct timeout){ seconds > 0 ? TIMEOUT_OF_SOCKET : TIMEOUT_NONE, seconds, event };
}

struct timeout timeout_of(pid_t pid, int memory, const struct blocked_call *call)
{
	switch (call->number) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (struct timeout){ (int)call->arguments[3] > 0 ? TIMEOUT_MILLISECONDS : TIMEOUT_NONE,
					 1e-3 * (int)call->arguments[3], 3 };
	case SYS_rt_sigtimedwait:
		return timespec_in(memory, call, 2);
	case EPOLL_PWAIT2:
	case SYS_semtimedop:
		return timespec_in(memory, call, 3);
	case SYS_accept:
	case SYS_accept4:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
		return socket_timeout(pid, (int)call->arguments[0], POLLIN);
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
		return socket_timeout(pid, (int)call->arguments[0], POLLOUT);
	default:
		return (struct timeout){ TIMEOUT_NONE };
	}
}

// When it last ran, by the scheduler's clock of that core; 0 if the kernel does not tell.
static double last_run(pid_t tid)
{
	scoped(mem) char *text = proc_read(tid, "sched", NULL);
	const char *line = text ? strstr(text, "\nse.exec_start ") : NULL;
	return line ? 1e-3 * strtod(line + strcspn(line, ":") + 1, NULL) : 0;
}

// That clock leaves out interrupts and stolen time, so each core's is its own, and a sleep is never taken
// for longer than it was.
static double read_core_clock(int core)
{
	cpu_set_t before, only;
	CPU_ZERO(&only);
	CPU_SET(core, &only);
	if (sched_getaffinity(0, sizeof(before), &before) || sched_setaffinity(0, sizeof(only), &only))
		return 0;
	clock_own_cpu(); // brings it up to date
	double time = last_run(gettid()), origin = clock_now() - time;
	sched_setaffinity(0, sizeof(before), &before);
	return time > 0 ? origin : 0;
}

struct sleep sleep_of(pid_t pid, pid_t tid, struct map *clocks)
{
	long count = proc_status_number(tid, "voluntary_ctxt_switches");
	double ran_at = last_run(tid);
	struct thread_state state;
	if (ran_at == 0 || !thread_state_read(pid, tid, &state))
		return (struct sleep){ 0 };
	struct map_entry *entry = map_insert(clocks, state.core);
	if (!entry->pointer)
		*(double *)(entry->pointer = ecalloc(1, sizeof(double))) = read_core_clock(state.core);
	double origin = *(double *)entry->pointer;
	return (struct sleep){ origin != 0 ? origin + ran_at : 0, count };
}

bool sleep_lasted(pid_t tid, struct sleep sleep)
{
	return proc_status_number(tid, "voluntary_ctxt_switches") <= sleep.count + 1;
}

// After an earlier stop, only its arguments tell which call it is.
struct request request_of(pid_t tid, int memory, const struct blocked_call *call)
{
	const uint64_t *arguments = call->arguments;
	bool is_restarted = call->number == SYS_restart_syscall;
	struct request request = { 0 };
	if ((is_restarted || call->number == SYS_clock_nanosleep) && !arguments[1] &&
	    arguments[2] == arguments[3])
		request.address = arguments[2];
	else if ((is_restarted || call->number == SYS_nanosleep) && arguments[0] == arguments[1])
		request.address = arguments[0];
	else
		return request;
	request.sleep.count = proc_status_number(tid, "voluntary_ctxt_switches");
	// The count must be that of the sleep which the time is read in.
	struct blocked_call still;
	bool is_read = proc_blocked_call(tid, &still) && !memcmp(&still, call, sizeof(still)) &&
		       remote_read(memory, request.address, &request.time, sizeof(request.time));
	return is_read ? request : (struct request){ 0 };
}

void request_restore(pid_t tid, int memory, const struct request *request)
{
	if (request->address && sleep_lasted(tid, request->sleep))
		remote_write(memory, request->address, &request->time, sizeof(request->time));
}
