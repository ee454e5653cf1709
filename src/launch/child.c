#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "launch/environment.h"
#include "launch/onlooker.h"

// What users and job schedulers send to a program, not knowing that tare stands in front of it.
static const int forwarded_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM };

static void reap(struct child *child)
{
	int status;
	struct rusage usage;
	for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
		if (pid == child->pid && !WIFSTOPPED(status)) {
			child->ended = true;
			child->status = status;
			child->usage = usage;
			onlooker_tell(child->onlooker,
				      &(struct onlooker_news){ NEWS_REAPED, pid, status, usage });
		}
		if (child->on_trace_event)
			child->on_trace_event(child->trace_context, pid, status);
	}
}

static void forward(struct child *child, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;
	if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
		child->interrupted_by = signal;
	if (!child->pid) {
		child->ended |= child->interrupted_by != 0;
		return;
	}
	bool whole_group = witness_saw(&child->witness, signal);
	bool has_it = whole_group && getpgid(child->pid) == getpgrp();
	if (!child->ended && !has_it)
		kill(child->pid, signal);
}

static void on_signals(void *context)
{
	struct child *child = context;
	struct signalfd_siginfo info;
	while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			reap(child);
		else
			forward(child, &info);
	}
}

static _Noreturn void run_when_released(int gate, int report, int onlooker, const char *path,
					char *const *arguments, char *const *environment)
{
	char go;
	if (read(gate, &go, 1) != 1)
		_exit(125);
	onlooker_tell(onlooker, &(struct onlooker_news){ NEWS_STARTING, getpid() });
	execve(path, arguments, environment);
	int errnum = errno;
	_exit(write(report, &errnum, sizeof(errnum)) < 0 ? 125 : 126);
}

static struct error *take_signals(struct child *child)
{
	sigset_t signals;
	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(forwarded_signals); i++)
		sigaddset(&signals, forwarded_signals[i]);
	sigprocmask(SIG_BLOCK, &signals, &child->original_mask);
	TRY(witness_start(&child->witness, &signals));
	sigaddset(&signals, SIGCHLD);
	child->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child->signals < 0)
		return error_os(errno, "watch for signals");
	// A closed pipe or a file size limit must make a write fail, not end tare.
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	loop_watch(child->loop, child->signals, on_signals, child);
	return NULL;
}

struct error *child_create(struct child *child, struct loop *loop, const char *path, char *const *arguments,
			   strings_t *environment)
{
	*child = (struct child){ .loop = loop, .signals = -1, .gate = -1, .exec_report = -1 };
	TRY(take_signals(child));
	child->onlooker = onlooker_take(environment);
	scoped(mem) char **variables = environment_list(environment);
	int gate[2], report[2];
	if (pipe2(gate, O_CLOEXEC) || pipe2(report, O_CLOEXEC))
		return error_os(errno, "create a pipe");
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL); // Ignoring it would discard the exit status.
	child->pid = fork();
	if (child->pid == 0) {
		close(gate[1]);
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
		run_when_released(gate[0], report[1], child->onlooker, path, arguments, variables);
	}
	int errnum = errno;
	close(gate[0]);
	close(report[1]);
	child->gate = gate[1];
	child->exec_report = report[0];
	return child->pid < 0 ? error_os(errnum, "start a process") : NULL;
}

struct error *child_stand_in(struct child *child, struct loop *loop)
{
	*child = (struct child){ .loop = loop, .signals = -1, .gate = -1, .exec_report = -1 };
	return take_signals(child);
}

struct error *child_release(struct child *child)
{
	scoped(fd) int gate = take_fd(&child->gate);
	int errnum;
	if (write(gate, "", 1) != 1)
		return error_os(errno, "start the program");
	// The report closes when exec succeeds. Meanwhile a traced child may stop, and needs the loop to go
	// on.
	fcntl(child->exec_report, F_SETFL, O_NONBLOCK);
	loop_watch(child->loop, child->exec_report, on_signals, child);
	ssize_t size;
	while ((size = read(child->exec_report, &errnum, sizeof(errnum))) < 0 && errno == EAGAIN)
		loop_turn(child->loop);
	loop_unwatch(child->loop, child->exec_report);
	return size == sizeof(errnum) ? error_os(errnum, "execute it") : NULL;
}

void child_destroy(struct child *child)
{
	if (!child->loop)
		return;
	if (child->gate >= 0 && child->pid > 0) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	witness_stop(&child->witness);
	loop_unwatch(child->loop, child->signals);
	drop_fd(&child->signals);
	drop_fd(&child->gate);
	drop_fd(&child->exec_report);
	// Ignoring a pending signal discards it: it was meant for the program.
	sigset_t pending;
	sigpending(&pending);
	for (int number = 1; number < SIGRTMIN; number++)
		if (sigismember(&pending, number))
			signal(number, signal(number, SIG_IGN));
	sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
	child->loop = NULL;
}

double child_cpu_seconds(const struct child *child)
{
	const struct rusage *usage = &child->usage;
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e-6;
}

int shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
