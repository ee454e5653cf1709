// Holding by a seccomp filter, which hands each exec and exit to tare before the kernel sees to it.
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <spawn.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/signals.h"
#include "base/thread.h"
#include "launch/environment.h"
#include "launch/proc.h"
#include "validate/supervisor.h"

// How long the last processes get to leave before they count as having outlived the command.
#define LEAVING_S 0.05

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)

// From Linux 5.19: signals no longer interrupt a call once tare has received it.
#define WAIT_KILLABLE_RECV (1U << 5)
// Of no use here, but it came with Linux 5.9, as did the last feature that is.
#define NOTIF_ADDFD _IOW('!', 3, char[24])

static int set_filter(const struct sock_fprog *filter, unsigned flags)
{
	long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
	if (fd < 0 && errno == EACCES && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
	return (int)fd;
}

// It applies to the calling thread, and to whatever that starts. Gives the descriptor of held calls.
static int install_filter(const struct launch *launch)
{
	struct sock_filter code[] = {
		LOAD(arch),
		SKIP(AUDIT_ARCH_X86_64, 0, 5),
		LOAD(nr),
		SKIP(SYS_execve, 4, 0),
		SKIP(SYS_execveat, 3, 0),
		SKIP(launch->spares_exits ? SYS_execve : SYS_exit_group, 2, 0),
		SKIP(launch->spares_exits ? SYS_execve : SYS_exit, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog filter = { COUNT_OF(code), code };
	// Some kernels would turn on costly mitigations for a filtered process.
	unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	int fd = set_filter(&filter, flags | WAIT_KILLABLE_RECV);
	return fd < 0 && errno == EINVAL ? set_filter(&filter, flags) : fd;
}

static void *try_filter(void *errnum)
{
	scoped(fd) int calls = install_filter(&(struct launch){ .spares_exits = true });
	*(int *)errnum = calls < 0 || ioctl(calls, NOTIF_ADDFD, NULL) ? errno : 0;
	return NULL;
}

struct error *filter_holding_check(void)
{
	pthread_t thread;
	int errnum = 0, failure = thread_start(&thread, try_filter, &errnum);
	if (failure)
		return error_os(failure, "start a thread");
	pthread_join(thread, NULL);
	if (errnum == EFAULT)
		return NULL;
	return error_new(errnum == EBUSY    ? "another supervisor has the seccomp notifications"
			 : errnum == EINVAL ? "this kernel lacks the seccomp notifications of Linux 5.9"
					    : "seccomp notifications are refused here");
}

static int spawn(const struct launch *launch, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, launch->streams[fd], fd);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, signals_original_mask());
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	scoped(mem) char **variables = environment_list(launch->environment);
	int errnum = posix_spawn(pid, launch->path, &actions, &attributes, launch->arguments, variables);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

// A filter cannot be removed, so each command gets a thread that takes its filter with it.
static void *run_filtered(void *context)
{
	struct supervisor *supervisor = context;
	int calls = supervisor->calls = install_filter(&supervisor->launch);
	supervisor->errnum = calls < 0 ? errno : 0;
	supervisor->thread_id = gettid();
	sem_post(&supervisor->ready);
	if (calls < 0)
		return NULL;
	pid_t pid;
	int errnum = spawn(&supervisor->launch, &pid), status = 0;
	while (!errnum && waitpid(pid, &status, 0) < 0 && errno == EINTR) {
	}
	// This exec fails. Being held, it tells how the command ended; its id shows whether calls were
	// missed.
	syscall(SYS_execve, NULL, NULL, NULL, (long)errnum, (long)status);
	return NULL;
}

static struct error *start(struct supervisor *supervisor, const struct launch *launch)
{
	*supervisor = (struct supervisor){ .launch = *launch };
	sem_init(&supervisor->ready, 0, 0);
	int errnum = thread_start(&supervisor->thread, run_filtered, supervisor);
	if (errnum)
		return error_os(errnum, "start a thread");
	while (sem_wait(&supervisor->ready)) {
	}
	if (supervisor->calls >= 0)
		return NULL;
	pthread_join(supervisor->thread, NULL);
	return error_os(supervisor->errnum, "install a seccomp filter");
}

static bool answer(int calls, uint64_t id)
{
	struct seccomp_notif_resp response = { .id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	return !ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// A signal can make a held exit_group fail. musl, and glibc before 2.37, then call exit, which leaves the
// other threads running for ever. That exit is known by the code around it, which loads the first call's
// number.
static bool stands_for_exit_group(const struct seccomp_notif *exit)
{
	enum { MOV_IMMEDIATE = 0xb8, REGISTER_BITS = 7 };
	const uint32_t number = SYS_exit_group;
	uint8_t code[64];
	scoped(fd) int memory = proc_open_memory((pid_t)exit->pid, O_RDONLY);
	ssize_t size = pread(memory, code, sizeof(code), (off_t)(exit->data.instruction_pointer - 48));
	const uint8_t *found = size > 1 ? memmem(code + 1, size - 1, &number, sizeof(number)) : NULL;
	return found && (found[-1] & ~REGISTER_BITS) == MOV_IMMEDIATE;
}

static struct held_call describe(const struct seccomp_notif *notice, bool may_have_failed)
{
	const __u64 *arguments = notice->data.args;
	struct held_call call = { .tid = (pid_t)notice->pid, .id = notice->id };
	if (notice->data.nr == SYS_execve || notice->data.nr == SYS_execveat) {
		bool has_folder = notice->data.nr == SYS_execveat;
		call.kind = CALL_EXEC;
		call.folder = has_folder ? (int)arguments[0] : AT_FDCWD;
		call.path = arguments[has_folder];
		call.arguments = arguments[has_folder + 1];
		return call;
	}
	bool is_stand_in = notice->data.nr == SYS_exit && may_have_failed && stands_for_exit_group(notice);
	call.kind = notice->data.nr == SYS_exit_group || is_stand_in ? CALL_EXIT : CALL_THREAD_EXIT;
	call.status = W_EXITCODE((int)(arguments[0] & 0xff), 0);
	call.strands_threads = is_stand_in && proc_status_number(call.tid, "Threads") > 1;
	return call;
}

static bool next(struct supervisor *supervisor, struct held_call *call)
{
	struct seccomp_notif notice = { 0 };
	if (ioctl(supervisor->calls, SECCOMP_IOCTL_NOTIF_RECV, &notice))
		return false;
	supervisor->missed |= supervisor->pid && notice.id != supervisor->last_id + 1;
	supervisor->last_id = notice.id;
	if ((pid_t)notice.pid != supervisor->thread_id) {
		supervisor->pid = supervisor->pid ?: (pid_t)notice.pid;
		*call = describe(&notice, supervisor->missed);
		return true;
	}
	if (!supervisor->ended) {
		supervisor->errnum = (int)notice.data.args[3];
		supervisor->status = (int)notice.data.args[4];
		supervisor->ended = true;
	}
	answer(supervisor->calls, notice.id);
	return false;
}

// A process that was to end does end, if with the wrong status. `missed` has its run repeated.
static void release(struct supervisor *supervisor, const struct held_call *call)
{
	if (call->strands_threads)
		kill(call->tid, SIGKILL);
	supervisor->missed |= !answer(supervisor->calls, call->id);
}

// Waits this many milliseconds for a call, and releases it. False if no process has the filter any more.
static bool release_next(struct supervisor *supervisor, int patience)
{
	struct pollfd ready = { .fd = supervisor->calls, .events = POLLIN };
	struct held_call call;
	if (poll(&ready, 1, patience) > 0 && ready.revents & POLLIN && next(supervisor, &call))
		release(supervisor, &call);
	return !(ready.revents & (POLLHUP | POLLNVAL));
}

// With nobody to release them, a daemon's calls of exec and exit would fail.
static void leave_keeper(struct supervisor *supervisor)
{
	pid_t parent = fork();
	if (parent > 0)
		waitpid(parent, NULL, 0);
	if (parent)
		return;
	if (setsid() > 0 && !chdir("/") && fork() == 0) {
		prctl(PR_SET_NAME, "tare-keeper");
		supervisor->calls = dup2(supervisor->calls, 0);
		syscall(SYS_close_range, 1, ~0U, 0);
		while (release_next(supervisor, -1)) {
		}
	}
	_exit(0);
}

static void close_supervisor(struct supervisor *supervisor)
{
	// The thread's own exit may be held.
	while (pthread_tryjoin_np(supervisor->thread, NULL))
		release_next(supervisor, 1);
	bool in_use = true;
	for (double until = clock_now() + LEAVING_S; in_use && clock_now() < until;)
		in_use = release_next(supervisor, 1);
	if (in_use)
		leave_keeper(supervisor);
	close(supervisor->calls);
	sem_destroy(&supervisor->ready);
}

const struct holding filter_holding = { start, next, release, close_supervisor };
