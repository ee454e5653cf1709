#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/signals.h"
#include "launch/check_socket.h"
#include "launch/environment.h"
#include "launch/job_control.h"

// While the program is stopped, tare serves its other processes for this long at a time.
#define AWAKE_S 0.02

static void stop_too(void *context)
{
	struct child *child = context;
	child->waker =
		job_stop_beside(child->pid, child->stopped_while_traced ? 't' : 'T', child->stopped_by);
	child->stopping.due = child->waker > 0 ? clock_now() + AWAKE_S : 0;
}

// SIGTRAP is any stop of a traced program but that of job control.
static void note_stop(struct child *child, int signal, bool is_traced)
{
	child->stopped_by = signal;
	child->stopped_while_traced = is_traced;
	child->stopping.due = signal == SIGTRAP ? 0 : clock_now();
}

static void reap(struct child *child)
{
	int status;
	struct rusage usage;
	for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
		if (pid == child->pid && !WIFSTOPPED(status)) {
			child->ended = true;
			signals_take_stops(false);
			child->status = status;
			child->usage = usage;
			check_socket_send(child->check_socket,
					  &(struct check_message){ CHECK_REAPED, pid, status, usage });
		} else if (pid == child->pid) {
			note_stop(child, status >> 16 == PTRACE_EVENT_STOP ? WSTOPSIG(status) : SIGTRAP,
				  true);
		}
		if (child->on_trace_event)
			child->on_trace_event(child->trace_context, pid, status);
	}
	siginfo_t stop = { 0 };
	if (child->pid && !waitid(P_PID, child->pid, &stop, WSTOPPED | WNOHANG | WNOWAIT) &&
	    stop.si_code == CLD_STOPPED)
		note_stop(child, stop.si_status, false);
}

static void forward(struct child *child, const struct signalfd_siginfo *info, double time)
{
	int signal = (int)info->ssi_signo;
	pid_t sender = (pid_t)info->ssi_pid;
	if (signal_asks_to_end(signal))
		child->interrupted_by = signal;
	if (!child->pid)
		child->ended |= child->interrupted_by != 0;
	if (!child->pid || child->ended || (sender && sender == child->waker))
		return;
	// sigqueue() cannot address a group.
	bool is_queued = info->ssi_code == SI_QUEUE;
	bool whole_group = !is_queued && witness_saw(&child->witness, signal, time);
	if (whole_group && getpgid(child->pid) == getpgrp())
		return;
	// A server may tell its parent in this way that it is ready.
	bool is_for_parent = sender == child->pid && !whole_group && !signal_asks_to_end(signal);
	pid_t target = is_for_parent ? getppid() : child->pid;
	if (target && is_queued)
		sigqueue(target, signal, (union sigval){ .sival_ptr = (void *)info->ssi_ptr });
	else if (target)
		kill(target, signal);
}

static void on_signals(void *context)
{
	struct child *child = context;
	scoped(vec) VEC(struct signalfd_siginfo) arrived = { 0 };
	for (struct signalfd_siginfo info; signals_next(&info);)
		vec_push(&arrived, info);
	double now = clock_now();
	vec_each (info, &arrived)
		if (info->ssi_signo == SIGCHLD)
			reap(child);
		else
			forward(child, info, now);
}

static _Noreturn void run_when_released(int gate, int report, int check_socket, const char *path,
					char *const *arguments, char *const *environment)
{
	char go;
	if (read(gate, &go, 1) != 1)
		_exit(125);
	check_socket_send(check_socket, &(struct check_message){ CHECK_STARTING, getpid() });
	execve(path, arguments, environment);
	int errnum = errno;
	_exit(write(report, &errnum, sizeof(errnum)) < 0 ? 125 : 126);
}

static struct error *take_signals(struct child *child)
{
	TRY(signals_take(&child->signals));
	loop_watch(child->loop, child->signals, on_signals, child);
	return NULL;
}

struct error *child_create(struct child *child, struct loop *loop, const char *path, char *const *arguments,
			   strings_t *environment)
{
	*child = (struct child){ .loop = loop, .signals = -1, .gate = -1, .exec_report = -1 };
	TRY(take_signals(child));
	signals_take_stops(true);
	TRY(witness_start(&child->witness));
	child->stopping = (struct timer){ 0, stop_too, child };
	loop_add_timer(loop, &child->stopping);
	child->check_socket = check_socket_take(environment);
	scoped(mem) char **variables = environment_list(environment);
	int gate[2], report[2];
	if (pipe2(gate, O_CLOEXEC) || pipe2(report, O_CLOEXEC))
		return error_os(errno, "create a pipe");
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL); // Ignoring it would discard the exit status.
	child->pid = fork();
	if (child->pid == 0) {
		close(gate[1]);
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, signals_original_mask(), NULL);
		run_when_released(gate[0], report[1], child->check_socket, path, arguments, variables);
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
	drop_fd(&child->gate);
	drop_fd(&child->exec_report);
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
