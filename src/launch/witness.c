#include "launch/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/scope.h"
#include "launch/proc.h"

#define PATIENCE_S 0.1 // A scheduler signals the processes of a job one by one.
#define MEMORY_S 1.0

struct report {
	int signal;
	double time;
};

static _Noreturn void report_signals(int out, pid_t parent)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "signal-witness"); // `killall tare` means tare alone.
	// It must not hold the program's pipes open.
	dup2(out, 0);
	close(1);
	close(2);
	closefrom(3);
	while (getppid() == parent) {
		struct report report = { .signal = sigwaitinfo(&all, NULL) };
		report.time = clock_now();
		if (report.signal > 0 && write(0, &report, sizeof(report)) < 0)
			break;
	}
	_exit(0);
}

struct error *witness_start(struct witness *witness)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "create a pipe");
	scoped(fd) int in = ends[0];
	scoped(fd) int out = ends[1];
	pid_t parent = getpid(), pid = fork();
	if (pid < 0)
		return error_os(errno, "start a process");
	if (pid == 0)
		report_signals(out, parent);
	*witness = (struct witness){ .pid = pid, .reports = take_fd(&in) };
	return NULL;
}

// On a crowded machine it may have a signal, and be waiting for a core, a page or a lock.
static bool may_have_news(const struct witness *witness)
{
	bool has_pending = proc_signals(witness->pid, "ShdPnd") != 0;
	char state = proc_state(witness->pid);
	return state && (has_pending || state != 'S');
}

bool witness_saw(struct witness *witness, int signal, double time)
{
	while (!witness->seen[signal].times || witness->seen[signal].at < time - MEMORY_S) {
		struct pollfd reports = { .fd = witness->reports, .events = POLLIN };
		struct report report;
		bool is_behind = may_have_news(witness) && clock_now() < time + MEMORY_S;
		double wait_s = fmax(time + PATIENCE_S - clock_now(), is_behind ? PATIENCE_S / 10 : 0);
		int ready = TEMP_FAILURE_RETRY(poll(&reports, 1, (int)(1000 * wait_s)));
		if (!ready && (is_behind || wait_s > 0))
			continue;
		if (ready <= 0 || read(witness->reports, &report, sizeof(report)) != sizeof(report))
			return false;
		// Only real-time signals queue. Of another, tare may get one where the witness gets two.
		bool adds_up =
			report.signal >= SIGRTMIN && witness->seen[report.signal].at > report.time - MEMORY_S;
		witness->seen[report.signal].times = adds_up ? witness->seen[report.signal].times + 1 : 1;
		witness->seen[report.signal].at = report.time;
	}
	witness->seen[signal].times--;
	return true;
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	// If it died early and was reaped, its id may be another process's by now.
	if (waitpid(witness->pid, NULL, WNOHANG) == 0) {
		kill(witness->pid, SIGKILL);
		waitpid(witness->pid, NULL, 0);
	}
	close(witness->reports);
	witness->pid = 0;
}
