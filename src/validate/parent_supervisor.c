// Holding without a filter: the program waits before its exec, and its parent tells what wait4() said of it.
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/signals.h"
#include "base/thread.h"
#include "launch/environment.h"
#include "validate/supervisor.h"

static _Noreturn void become(const struct launch *launch, char *const *variables, int socket)
{
	setpgid(0, 0);
	for (int fd = 0; fd < 3; fd++)
		dup2(launch->streams[fd], fd);
	sigprocmask(SIG_SETMASK, signals_original_mask(), NULL);
	if (launch->is_recording)
		fcntl(socket, F_SETFD, 0);
	else
		check_socket_send(socket, &(struct check_message){ CHECK_STARTING, getpid() });
	execve(launch->path, launch->arguments, variables);
	check_socket_send(socket, &(struct check_message){ CHECK_EXEC_FAILED, getpid(), errno });
	_exit(127);
}

// Linux has no descriptor for a child's end before 5.3, so a thread waits for it.
static void *reap(void *context)
{
	const struct supervisor *supervisor = context;
	struct check_message message = { CHECK_REAPED, supervisor->pid };
	while (wait4(supervisor->pid, &message.status, 0, &message.usage) < 0 && errno == EINTR) {
	}
	check_socket_send(supervisor->other_end, &message);
	return NULL;
}

static struct error *start_command(struct supervisor *supervisor, const struct launch *launch)
{
	scoped(mem) char *number = eformat("%d", supervisor->other_end);
	if (launch->is_recording)
		environment_set(launch->environment, CHECK_SOCKET_VARIABLE, number);
	scoped(mem) char **variables = environment_list(launch->environment);
	supervisor->pid = fork();
	if (supervisor->pid < 0)
		return error_os(errno, "start a process");
	if (supervisor->pid == 0)
		become(launch, variables, supervisor->other_end);
	setpgid(supervisor->pid,
		supervisor->pid); // A signal for the group may come before the child has run.
	int errnum = thread_start(&supervisor->thread, reap, supervisor);
	if (!errnum)
		return NULL;
	kill(supervisor->pid, SIGKILL);
	waitpid(supervisor->pid, NULL, 0);
	return error_os(errnum, "start a thread");
}

static struct error *start(struct supervisor *supervisor, const struct launch *launch)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "create a socket");
	*supervisor = (struct supervisor){ .calls = ends[0], .other_end = ends[1], .launch = *launch };
	struct error *error = start_command(supervisor, launch);
	if (error) {
		close(ends[0]);
		close(ends[1]);
	}
	return error;
}

static bool next(struct supervisor *supervisor, struct held_call *call)
{
	struct check_message message;
	if (read(supervisor->calls, &message, sizeof(message)) != sizeof(message))
		return false;
	if (message.kind == CHECK_EXEC_FAILED) {
		supervisor->errnum = message.status;
		return false;
	}
	if (message.kind == CHECK_REAPED && message.pid == supervisor->pid) {
		supervisor->ended = true;
		supervisor->status = message.status;
	}
	*call = (struct held_call){ .kind = message.kind == CHECK_STARTING ? CALL_PROGRAM_EXEC : CALL_REAPED,
				    .tid = message.pid,
				    .status = message.status,
				    .usage = message.usage };
	return true;
}

static void release(struct supervisor *supervisor, const struct held_call *call)
{
	if (call->kind == CALL_PROGRAM_EXEC)
		send(supervisor->calls, "", 1, MSG_NOSIGNAL);
}

static void close_supervisor(struct supervisor *supervisor)
{
	pthread_join(supervisor->thread, NULL);
	close(supervisor->calls);
	close(supervisor->other_end);
}

const struct holding parent_holding = { start, next, release, close_supervisor };
