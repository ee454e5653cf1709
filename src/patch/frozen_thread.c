#include "patch/frozen_thread.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"

#define SPIN_S 300e-6 // a thread on a core stops well within this

bool will_restart_syscall(const struct frozen_thread *thread)
{
	long result = -(long)thread->registers.rax;
	return (long)thread->registers.orig_rax >= 0 && result >= ERESTARTSYS &&
	       result <= ERESTART_RESTARTBLOCK;
}

bool is_starting_process(const struct blocked_call *call)
{
	return call->number == SYS_vfork || call->number == SYS_clone || call->number == SYS_clone3;
}

int frozen_poll(pid_t tid, bool *is_gone)
{
	siginfo_t stop = { 0 };
	*is_gone = waitid(P_PID, tid, &stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) ||
		   (stop.si_pid && stop.si_code != CLD_TRAPPED);
	return *is_gone ? 0 : stop.si_status;
}

int frozen_wait(pid_t tid, double patience)
{
	for (double began = clock_now();;) {
		bool is_gone;
		int status = frozen_poll(tid, &is_gone);
		double waited = clock_now() - began;
		if (status || is_gone || waited > patience)
			return status;
		struct blocked_call call;
		if (waited < SPIN_S)
			sched_yield();
		else if (proc_blocked_call(tid, &call) && is_starting_process(&call))
			return frozen_poll(tid, &is_gone);
		else
			usleep(50);
	}
}
