#include "patch/freeze.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "launch/proc.h"

#define PATIENCE_S 2.0

// The kernel's own results for an interrupted call.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { SYSCALL_STOP = SIGTRAP | 0x80, RED_ZONE = 128 };

// Gives the stop's status, or 0. A thread that has died is not reaped: its status may be the program's.
static int wait_for_stop(pid_t tid)
{
	for (double deadline = clock_now() + PATIENCE_S; clock_now() < deadline; usleep(20)) {
		siginfo_t stop = { 0 };
		if (waitid(P_PID, tid, &stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
			return 0;
		if (stop.si_pid)
			return stop.si_code == CLD_TRAPPED ? stop.si_status : 0;
	}
	return 0;
}

bool will_restart_syscall(const struct frozen_thread *thread)
{
	long result = -(long)thread->registers.rax;
	return (long)thread->registers.orig_rax >= 0 && result >= ERESTARTSYS &&
	       result <= ERESTART_RESTARTBLOCK;
}

// The program must not see EINTR for a stop that it knows nothing of. These calls have done nothing by then.
static void hide_interruption(struct user_regs_struct *registers)
{
	enum { EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426 };
	static const long repeatable[] = {
		SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2,   SYS_rt_sigtimedwait, SYS_semop,
		SYS_semtimedop, SYS_io_getevents, IO_URING_ENTER, SYS_accept,          SYS_accept4,
		SYS_read,       SYS_readv,        SYS_recvfrom,   SYS_recvmsg,         SYS_recvmmsg,
		SYS_write,      SYS_writev,       SYS_sendto,     SYS_sendmsg
	};
	for (size_t i = 0; (long)registers->rax == -EINTR && i < COUNT_OF(repeatable); i++)
		if ((long)registers->orig_rax == repeatable[i])
			registers->rax = -ERESTARTNOHAND;
}

static bool is_held(const struct frozen *frozen, pid_t tid)
{
	vec_each (thread, &frozen->threads)
		if (thread->tid == tid)
			return true;
	return false;
}

static bool has_exited(pid_t tid)
{
	scoped(mem) char *status = proc_read(tid, "status", NULL);
	return !status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

static struct error *hold_thread(struct frozen *frozen, pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD)) {
		int errnum = errno;
		return has_exited(tid) ? NULL : error_os(errnum, "ptrace");
	}
	struct frozen_thread thread = { .tid = tid };
	int status = ptrace(PTRACE_INTERRUPT, tid, 0, 0) ? 0 : wait_for_stop(tid);
	if (!status || ptrace(PTRACE_GETREGS, tid, 0, &thread.registers))
		return has_exited(tid) ? NULL : error_new("thread %d does not stop", tid);
	thread.signal = status >> 8 ? 0 : status;
	hide_interruption(&thread.registers);
	vec_push(&frozen->threads, thread);
	return NULL;
}

struct error *freeze(pid_t pid, struct frozen *frozen)
{
	*frozen = (struct frozen){ .pid = pid, .memory = -1 };
	// A thread that is still running can start another.
	for (size_t before = SIZE_MAX; before != frozen->threads.count;) {
		before = frozen->threads.count;
		scoped(vec) pids_t tids = proc_threads(pid);
		vec_each (tid, &tids)
			TRY(is_held(frozen, *tid) ? NULL : hold_thread(frozen, *tid));
	}
	if (!frozen->threads.count)
		return error_os(ESRCH, "process %d", pid);
	frozen->memory = proc_open_memory(frozen->threads.items[0].tid, O_RDWR);
	return NULL;
}

void drop_frozen(struct frozen *frozen)
{
	vec_each (thread, &frozen->threads) {
		ptrace(PTRACE_SETREGS, thread->tid, 0, &thread->registers);
		ptrace(PTRACE_DETACH, thread->tid, 0, thread->signal);
	}
	vec_free(&frozen->threads);
	if (frozen->pid)
		drop_fd(&frozen->memory);
	*frozen = (struct frozen){ 0 };
}

static bool run_to_syscall_exit(pid_t tid, uint64_t end, struct user_regs_struct *registers)
{
	for (int arrivals = 0; arrivals < 2;) {
		int status = ptrace(PTRACE_SYSCALL, tid, 0, 0) ? 0 : wait_for_stop(tid);
		if ((status != SYSCALL_STOP && !(status >> 8)) || ptrace(PTRACE_GETREGS, tid, 0, registers))
			return false;
		arrivals += status == SYSCALL_STOP && registers->rip == end;
	}
	return true;
}

struct error *frozen_run(struct frozen *frozen, uint64_t start, uint64_t end, long number,
			 const uint64_t arguments[static 6], long *result)
{
	const struct frozen_thread *thread = frozen->threads.items;
	while (thread->signal && thread + 1 < frozen->threads.items + frozen->threads.count)
		thread++;
	if (thread->signal)
		return error_os(EAGAIN, "it is taking a signal");
	struct user_regs_struct registers = thread->registers;
	registers.rip = start;
	registers.rsp = (registers.rsp - RED_ZONE) & -16ULL;
	registers.orig_rax = -1;
	registers.rax = number;
	registers.rdi = arguments[0];
	registers.rsi = arguments[1];
	registers.rdx = arguments[2];
	registers.r10 = arguments[3];
	registers.r8 = arguments[4];
	registers.r9 = arguments[5];
	pid_t tid = thread->tid;
	uint64_t mask, all_signals = ~0ULL;
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &all_signals))
		return error_os(errno, "ptrace");
	bool ran = !ptrace(PTRACE_SETREGS, tid, 0, &registers) && run_to_syscall_exit(tid, end, &registers);
	*result = (long)registers.rax;
	// Back to a stop like the first, from which the kernel restarts the program's own call.
	ptrace(PTRACE_SETREGS, tid, 0, &thread->registers);
	if (ran && !ptrace(PTRACE_INTERRUPT, tid, 0, 0) && !ptrace(PTRACE_CONT, tid, 0, 0))
		wait_for_stop(tid);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	return ran ? NULL : error_new("it did not run tare's code");
}
