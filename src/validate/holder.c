#include "validate/holder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/memory.h"

// How long the last processes get to leave before they count as having outlived the command.
#define LEAVING_S 0.05

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)

// From Linux 5.19: signals no longer interrupt a call once tare has received it.
#define WAIT_KILLABLE_RECV (1U << 5)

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
		SKIP(launch->holds >= HOLD_EXITS ? SYS_exit_group : SYS_execve, 2, 0),
		SKIP(launch->holds >= HOLD_THREAD_EXITS ? SYS_exit : SYS_execve, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog filter = { COUNT_OF(code), code };
	// Some kernels would turn on costly mitigations for a filtered process.
	unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	int fd = set_filter(&filter, flags | WAIT_KILLABLE_RECV);
	return fd < 0 && errno == EINVAL ? set_filter(&filter, flags) : fd;
}

static int spawn(const struct launch *launch, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, launch->streams[fd], fd);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, launch->signal_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	int errnum = posix_spawn(pid, launch->path, &actions, &attributes, launch->arguments, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

// A filter cannot be removed, so each command gets a thread that takes its filter with it.
static void *run_filtered(void *context)
{
	struct holder *holder = context;
	int calls = holder->calls = install_filter(&holder->launch);
	holder->errnum = calls < 0 ? errno : 0;
	holder->thread_id = gettid();
	sem_post(&holder->ready);
	if (calls < 0)
		return NULL;
	pid_t pid;
	siginfo_t end;
	int errnum = spawn(&holder->launch, &pid);
	while (!errnum && waitid(P_PID, pid, &end, WEXITED | WNOWAIT) && errno == EINTR) {
	}
	// This exec fails. Being held, it tells the end and the errno; its id shows whether calls were
	// missed.
	syscall(SYS_execve, NULL, NULL, NULL, (long)errnum);
	return NULL;
}

struct error *holder_start(struct holder *holder, const struct launch *launch)
{
	*holder = (struct holder){ .launch = *launch };
	sem_init(&holder->ready, 0, 0);
	int errnum = pthread_create(&holder->thread, NULL, run_filtered, holder);
	if (errnum)
		return error_os(errnum, "start a thread");
	while (sem_wait(&holder->ready)) {
	}
	if (holder->calls >= 0)
		return NULL;
	pthread_join(holder->thread, NULL);
	return error_os(holder->errnum, "a check needs seccomp notifications (Linux 5.9), but %s",
			holder->errnum == EBUSY ? "another supervisor has them" : "they are refused");
}

static bool receive(int calls, struct seccomp_notif *notice)
{
	*notice = (struct seccomp_notif){ 0 };
	return !ioctl(calls, SECCOMP_IOCTL_NOTIF_RECV, notice);
}

static bool release(int calls, uint64_t id)
{
	struct seccomp_notif_resp response = { .id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	return !ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

bool holder_next(struct holder *holder, struct held_call *call)
{
	struct seccomp_notif notice;
	if (!receive(holder->calls, &notice))
		return false;
	holder->missed |= holder->pid && notice.id != holder->last_id + 1;
	holder->last_id = notice.id;
	const __u64 *arguments = notice.data.args;
	if ((pid_t)notice.pid == holder->thread_id) {
		holder->errnum = holder->ended ? holder->errnum : (int)arguments[3];
		holder->ended = true;
		release(holder->calls, notice.id);
		return false;
	}
	holder->pid = holder->pid ?: (pid_t)notice.pid;
	bool has_folder = notice.data.nr == SYS_execveat;
	*call = (struct held_call){
		.kind = notice.data.nr == SYS_exit_group ? CALL_EXIT
			: notice.data.nr == SYS_exit     ? CALL_THREAD_EXIT
							 : CALL_EXEC,
		.tid = (pid_t)notice.pid,
		.status = (int)(arguments[0] & 0xff),
		.folder = has_folder ? (int)arguments[0] : AT_FDCWD,
		.path = arguments[has_folder],
		.arguments = arguments[has_folder + 1],
		.id = notice.id,
	};
	return true;
}

void holder_release(struct holder *holder, const struct held_call *call)
{
	holder->missed |= !release(holder->calls, call->id);
}

// Waits this many milliseconds for a call, and releases it. False if no process has the filter any more.
static bool release_next(int calls, int patience)
{
	struct pollfd ready = { .fd = calls, .events = POLLIN };
	struct seccomp_notif notice;
	if (poll(&ready, 1, patience) > 0 && ready.revents & POLLIN && receive(calls, &notice))
		release(calls, notice.id);
	return !(ready.revents & (POLLHUP | POLLNVAL));
}

// With nobody to release them, a daemon's calls of exec and exit would fail.
static void leave_keeper(int calls)
{
	pid_t parent = fork();
	if (parent > 0)
		waitpid(parent, NULL, 0);
	if (parent)
		return;
	if (setsid() > 0 && !chdir("/") && fork() == 0) {
		prctl(PR_SET_NAME, "tare-keeper");
		dup2(calls, 0);
		syscall(SYS_close_range, 1, ~0U, 0);
		while (release_next(0, -1)) {
		}
	}
	_exit(0);
}

void holder_close(struct holder *holder)
{
	if (holder->pid && !holder->errnum)
		waitpid(holder->pid, &holder->status, 0);
	// The thread's own exit may be held.
	while (pthread_tryjoin_np(holder->thread, NULL))
		release_next(holder->calls, 1);
	bool in_use = true;
	for (double until = clock_now() + LEAVING_S; in_use && clock_now() < until;)
		in_use = release_next(holder->calls, 1);
	if (in_use)
		leave_keeper(holder->calls);
	close(holder->calls);
	sem_destroy(&holder->ready);
}
