#include "collect/waits/calls.h"

#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "launch/peek.h"
#include "launch/thread_state.h"

// Newer than some headers.
#define SYS_epoll_pwait2_ 441
#define SYS_futex_waitv_ 449
#define FUTEX_LOCK_PI2_ 13

enum { MOST_WATCHED = 1024, LOCKED_WITH_WAITERS = 2 };

struct subject {
	struct wait_objects *objects;
	const struct thread *thread;
	const uint64_t *arguments;
};

typedef void describer(const struct subject *subject, struct cause *cause);

static void on_descriptors(const struct subject *subject, const int *fds, size_t count, struct cause *cause)
{
	descriptors_describe(&subject->objects->descriptors, subject->thread->tid, fds, count, cause);
}

static void on_input(const struct subject *subject, struct cause *cause)
{
	on_descriptors(subject, &(int){ (int)subject->arguments[0] }, 1, cause);
}

// Whatever it is, the call has work to do on it.
static void on_descriptor(const struct subject *subject, struct cause *cause)
{
	enum wait_kind kind = cause->kind;
	on_input(subject, cause);
	cause->kind = kind;
	cause->expects = EXPECTS_NOTHING;
}

static void on_poll(const struct subject *subject, struct cause *cause)
{
	struct pollfd polled[MOST_DESCRIBED];
	size_t size = MIN((uint32_t)subject->arguments[1], COUNT_OF(polled)) * sizeof(*polled), count = 0;
	if (peek_memory(subject->thread->tid, subject->arguments[0], polled, size) < size)
		return;
	int fds[MOST_DESCRIBED];
	for (size_t i = 0; i < size / sizeof(*polled); i++)
		if (polled[i].fd >= 0)
			fds[count++] = polled[i].fd;
	on_descriptors(subject, fds, count, cause);
}

static void on_select(const struct subject *subject, struct cause *cause)
{
	uint32_t limit = MIN((uint32_t)subject->arguments[0], MOST_WATCHED);
	int fds[MOST_DESCRIBED];
	size_t count = 0;
	for (int which = 1; which <= 3; which++) {
		uint8_t set[MOST_WATCHED / 8] = { 0 };
		if (subject->arguments[which])
			peek_memory(subject->thread->tid, subject->arguments[which], set, howmany(limit, 8));
		for (uint32_t fd = 0; fd < limit && count < COUNT_OF(fds); fd++)
			if (isset(set, fd))
				fds[count++] = (int)fd;
	}
	on_descriptors(subject, fds, count, cause);
}

static void on_epoll(const struct subject *subject, struct cause *cause)
{
	descriptors_describe_epoll(&subject->objects->descriptors, subject->thread->tid,
				   (int)subject->arguments[0], cause);
}

static void name_path(const struct subject *subject, uint64_t address, struct cause *cause)
{
	peek_memory(subject->thread->tid, address, cause->object, sizeof(cause->object) - 1);
}

static void on_path(const struct subject *subject, struct cause *cause)
{
	name_path(subject, subject->arguments[0], cause);
}

static void on_path_at(const struct subject *subject, struct cause *cause)
{
	name_path(subject, subject->arguments[1], cause);
}

static void on_connect(const struct subject *subject, struct cause *cause)
{
	struct sockaddr_storage address = { 0 };
	peek_memory(subject->thread->tid, subject->arguments[1], &address,
		    MIN((uint32_t)subject->arguments[2], sizeof(address) - 1));
	snprintf(cause->object, sizeof(cause->object), "%s", socket_address_text(&address).text);
}

static void name_task(pid_t pid, pid_t tid, const char *what, struct cause *cause)
{
	struct thread_state state;
	if (thread_state_read(pid, tid, &state))
		snprintf(cause->object, sizeof(cause->object), "%s%s", what, state.name);
}

// A process that waits for any child waits for its only one.
static void name_child(const struct subject *subject, pid_t child, struct cause *cause)
{
	pid_t pid = subject->thread->process->pid;
	scoped(mem) char *file = eformat("task/%d/children", subject->thread->tid);
	scoped(mem) char *children = proc_read(pid, file, NULL);
	char *rest = children;
	pid_t first = children ? (pid_t)strtol(children, &rest, 10) : 0;
	bool is_only = first && !strtol(rest, NULL, 10);
	if (is_only || (child > 0 && proc_inner_id(pid) == pid))
		name_task(is_only ? first : child, is_only ? first : child, "", cause);
}

static void on_wait4(const struct subject *subject, struct cause *cause)
{
	name_child(subject, (pid_t)subject->arguments[0], cause);
}

static void on_waitid(const struct subject *subject, struct cause *cause)
{
	name_child(subject, subject->arguments[0] == P_PID ? (pid_t)subject->arguments[1] : 0, cause);
}

// The kernel tells of a thread's end by clearing a word that holds its id.
static bool is_joining(const struct subject *subject, struct cause *cause)
{
	const struct tasks *tasks = &subject->objects->variables.session->tasks;
	const struct thread *other = tasks_find_thread(tasks, (pid_t)subject->arguments[2]);
	if (subject->arguments[1] & FUTEX_PRIVATE_FLAG || !other ||
	    other->process != subject->thread->process)
		return false;
	*cause = (struct cause){ WAIT_CHILD, EXPECTS_NOTHING, cause->system_call, other->tid };
	name_task(other->process->pid, other->tid, "thread ", cause);
	return true;
}

static void on_futex(const struct subject *subject, struct cause *cause)
{
	if (is_joining(subject, cause))
		return;
	int command = (int)subject->arguments[1] & FUTEX_CMD_MASK;
	variables_describe(&subject->objects->variables, subject->thread->process, subject->arguments[0],
			   cause);
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2_ ||
	    (command == FUTEX_WAIT && (uint32_t)subject->arguments[2] == LOCKED_WITH_WAITERS)) {
		cause->kind = WAIT_LOCK;
		cause->expects = EXPECTS_NOTHING;
	}
}

#define CALL(name, ...)                                                                                      \
	{                                                                                                    \
		SYS_##name, #name, __VA_ARGS__                                                               \
	}
#define ON_INPUT(name) CALL(name, WAIT_IO, on_input)
#define ON_DESCRIPTOR(name) CALL(name, WAIT_IO, on_descriptor)
#define ON_PATH(name) CALL(name, WAIT_IO, on_path)
#define ON_PATH_AT(name) CALL(name, WAIT_IO, on_path_at)

// clang-format off
static const struct known_call {
	long number;
	const char *name;
	enum wait_kind kind;
	describer *describe;
	enum expectation expects;
} known_calls[] = {
	CALL(futex, WAIT_CONDITION, on_futex, EXPECTS_EVENT),
	{ SYS_futex_waitv_, "futex_waitv", WAIT_CONDITION, NULL, EXPECTS_EVENT },
	CALL(flock, WAIT_LOCK, on_descriptor), CALL(fcntl, WAIT_LOCK, on_descriptor),
	CALL(semop, WAIT_LOCK), CALL(semtimedop, WAIT_LOCK),
	CALL(pause, WAIT_CONDITION, NULL, EXPECTS_EVENT), CALL(rt_sigsuspend, WAIT_CONDITION, NULL, EXPECTS_EVENT),
	CALL(rt_sigtimedwait, WAIT_CONDITION, NULL, EXPECTS_EVENT),

	CALL(nanosleep, WAIT_SLEEP, NULL, EXPECTS_INPUT), CALL(clock_nanosleep, WAIT_SLEEP, NULL, EXPECTS_INPUT),

	CALL(wait4, WAIT_CHILD, on_wait4), CALL(waitid, WAIT_CHILD, on_waitid),
	CALL(vfork, WAIT_CHILD), CALL(clone, WAIT_CHILD), CALL(clone3, WAIT_CHILD),

	CALL(poll, WAIT_IO, on_poll), CALL(ppoll, WAIT_IO, on_poll),
	CALL(select, WAIT_IO, on_select), CALL(pselect6, WAIT_IO, on_select),
	CALL(epoll_wait, WAIT_IO, on_epoll), CALL(epoll_pwait, WAIT_IO, on_epoll),
	{ SYS_epoll_pwait2_, "epoll_pwait2", WAIT_IO, on_epoll },
	CALL(connect, WAIT_IO, on_connect),
	ON_INPUT(read), ON_INPUT(readv), ON_INPUT(recvfrom), ON_INPUT(recvmsg), ON_INPUT(recvmmsg),
	ON_INPUT(accept), ON_INPUT(accept4), ON_INPUT(mq_timedreceive),
	ON_DESCRIPTOR(pread64), ON_DESCRIPTOR(preadv), ON_DESCRIPTOR(preadv2), ON_DESCRIPTOR(readahead),
	ON_DESCRIPTOR(write), ON_DESCRIPTOR(writev), ON_DESCRIPTOR(pwrite64), ON_DESCRIPTOR(pwritev),
	ON_DESCRIPTOR(pwritev2), ON_DESCRIPTOR(sendto), ON_DESCRIPTOR(sendmsg), ON_DESCRIPTOR(sendmmsg),
	ON_DESCRIPTOR(sendfile), ON_DESCRIPTOR(splice), ON_DESCRIPTOR(copy_file_range), ON_DESCRIPTOR(mq_timedsend),
	ON_DESCRIPTOR(fsync), ON_DESCRIPTOR(fdatasync), ON_DESCRIPTOR(syncfs), ON_DESCRIPTOR(sync_file_range),
	ON_DESCRIPTOR(fallocate), ON_DESCRIPTOR(ftruncate), ON_DESCRIPTOR(getdents64), ON_DESCRIPTOR(fstat),
	ON_DESCRIPTOR(ioctl), ON_DESCRIPTOR(fadvise64),
	ON_PATH(open), ON_PATH(stat), ON_PATH(lstat), ON_PATH(access), ON_PATH(readlink), ON_PATH(unlink),
	ON_PATH(rename), ON_PATH(mkdir), ON_PATH(rmdir), ON_PATH(truncate), ON_PATH(statfs),
	ON_PATH_AT(openat), ON_PATH_AT(newfstatat), ON_PATH_AT(statx), ON_PATH_AT(faccessat), ON_PATH_AT(unlinkat),
	ON_PATH_AT(renameat), ON_PATH_AT(renameat2), ON_PATH_AT(mkdirat),
	CALL(close, WAIT_IO), CALL(sync, WAIT_IO), CALL(msync, WAIT_IO), CALL(msgsnd, WAIT_IO),
	CALL(msgrcv, WAIT_IO, NULL, EXPECTS_INPUT), CALL(io_getevents, WAIT_IO, NULL, EXPECTS_INPUT),
	CALL(io_uring_enter, WAIT_IO, NULL, EXPECTS_INPUT),

	CALL(mmap, WAIT_OTHER), CALL(munmap, WAIT_OTHER), CALL(mprotect, WAIT_OTHER), CALL(madvise, WAIT_OTHER),
	CALL(brk, WAIT_OTHER), CALL(execve, WAIT_OTHER), CALL(membarrier, WAIT_OTHER),
};
// clang-format on

// A call that a stop has interrupted goes on under another number, with its arguments still in place.
static long resumed_call(const char *function, const uint64_t *arguments)
{
	enum { CLOCKS = 16 };
	return strstr(function, "sleep") || (arguments[0] < CLOCKS && arguments[2] >= CLOCKS)
		       ? SYS_clock_nanosleep
	       : strstr(function, "poll") ? SYS_poll
					  : SYS_futex;
}

static struct cause cause_outside_calls(const struct thread *thread)
{
	return proc_state(thread->tid) == 'D' ? (struct cause){ WAIT_IO, .object = "a page fault" }
					      : (struct cause){ WAIT_OTHER };
}

struct cause cause_of_call(struct wait_objects *objects, const struct thread *thread,
			   const struct blocked_call *call, const char *function)
{
	if (call->number < 0)
		return cause_outside_calls(thread);
	long number =
		call->number == SYS_restart_syscall ? resumed_call(function, call->arguments) : call->number;
	const struct known_call *known = known_calls;
	while (known < known_calls + COUNT_OF(known_calls) && known->number != number)
		known++;
	struct cause cause = { WAIT_OTHER };
	if (known == known_calls + COUNT_OF(known_calls)) {
		snprintf(cause.object, sizeof(cause.object), "system call %ld", number);
		return cause;
	}
	cause = (struct cause){ known->kind, known->expects, known->name };
	if (known->describe)
		known->describe(&(struct subject){ objects, thread, call->arguments }, &cause);
	return cause;
}

void drop_wait_objects(struct wait_objects *objects)
{
	drop_descriptors(&objects->descriptors);
	drop_known_variables(&objects->variables);
}
