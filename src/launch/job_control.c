#include "launch/job_control.h"

#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "launch/proc.h"

enum { LOOK_EVERY_US = 100000 };

// NAN if one is held by its tracer. One that waits for tare in any other way wakes now and then.
static double descendants_cpu_seconds(pid_t pid)
{
	double seconds = 0;
	scoped(vec) pids_t children = proc_children(pid);
	vec_each (child, &children)
		seconds += proc_state(*child) == 't'
				   ? NAN
				   : proc_cpu_seconds(*child) + descendants_cpu_seconds(*child);
	return seconds;
}

static _Noreturn void wake_when_needed(pid_t tare, pid_t program, char state)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "job-waker"); // `killall tare` means tare alone.
	closefrom(0);
	usleep(LOOK_EVERY_US); // The rest of a job takes a moment to stop.
	for (double used = descendants_cpu_seconds(program); getppid() == tare;) {
		usleep(LOOK_EVERY_US);
		if (proc_state(program) != state || descendants_cpu_seconds(program) != used)
			kill(tare, SIGCONT);
	}
	_exit(0);
}

static bool has_been_continued(void)
{
	sigset_t waiting;
	return !sigpending(&waiting) && sigismember(&waiting, SIGCONT);
}

// The shell names the signal. But tare may have inherited an ignored one, and an orphaned group gets only
// SIGSTOP.
static void stop_by(int number)
{
	sigset_t only, before;
	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (!has_been_continued())
		raise(SIGSTOP);
}

pid_t job_stop_beside(pid_t program, char state, int signal)
{
	pid_t tare = getpid(), waker = proc_state(program) == state ? fork() : -1;
	if (waker < 0)
		return -1;
	if (waker == 0)
		wake_when_needed(tare, program, state);
	stop_by(signal);
	kill(waker, SIGKILL);
	waitpid(waker, NULL, 0);
	return has_been_continued() ? waker : -1;
}
