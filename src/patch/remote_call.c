#include "patch/remote_call.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "launch/proc.h"
#include "x86/machine.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80, RED_ZONE = 128, ERESTART_RESTARTBLOCK = 516 };

// What call_gate in target/agent/gates.S pops.
struct way_back {
	uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rip;
};

static struct way_back way_back_for(const struct frozen_thread *thread)
{
	const struct user_regs_struct *r = &thread->registers;
	struct way_back way = {
		r->r11, r->r10, r->r9, r->r8, r->rdi, r->rsi, r->rdx, r->rcx, r->rax, r->rip
	};
	if (will_restart_syscall(thread)) {
		way.rax = (long)r->rax == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : r->orig_rax;
		way.rip -= SYSCALL_SIZE;
	}
	return way;
}

// Gives the status of the stop at which it ended.
static int run_to_syscall_exit(pid_t tid, uint64_t end, struct user_regs_struct *registers)
{
	int status = 0;
	for (int arrivals = 0; arrivals < 2;) {
		status = ptrace(PTRACE_SYSCALL, tid, 0, 0) ? 0 : frozen_wait(tid);
		if ((status != SYSCALL_STOP && !(status >> 8)) || ptrace(PTRACE_GETREGS, tid, 0, registers))
			break;
		arrivals += status == SYSCALL_STOP && registers->rip == end;
	}
	return status;
}

struct error *remote_call(struct frozen *frozen, struct routine routine, long number,
			  const uint64_t arguments[static 6], long *result)
{
	struct frozen_thread *thread = NULL;
	vec_each (candidate, &frozen->threads)
		thread = thread ?: candidate->signal ? NULL : candidate;
	if (!thread)
		return error_explained(EAGAIN, "it is taking a signal");
	struct way_back way = way_back_for(thread);
	struct user_regs_struct registers = thread->registers;
	registers.rip = routine.start;
	registers.rsp -= RED_ZONE + sizeof(way);
	registers.rsp &= routine.is_call_gate ? -1ULL : -16ULL;
	registers.orig_rax = -1;
	registers.rax = number;
	registers.rdi = arguments[0];
	registers.rsi = arguments[1];
	registers.rdx = arguments[2];
	registers.r10 = arguments[3];
	registers.r8 = arguments[4];
	registers.r9 = arguments[5];
	pid_t tid = thread->tid;
	// The gate is one instruction, before which a signal can still come. Longer code must not meet one.
	uint64_t mask = 0, all_signals = ~0ULL;
	if (routine.is_call_gate ? !remote_write(frozen->memory, registers.rsp, &way, sizeof(way))
				 : ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) ||
					   ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &all_signals))
		return error_explained(EAGAIN, "its thread cannot be borrowed");
	int status = ptrace(PTRACE_SETREGS, tid, 0, &registers)
			     ? 0
			     : run_to_syscall_exit(tid, routine.end, &registers);
	*result = (long)registers.rax;
	ptrace(PTRACE_SETREGS, tid, 0, &thread->registers);
	// Back to a stop like the first, from which the kernel restarts the program's own call.
	if (status == SYSCALL_STOP && !ptrace(PTRACE_INTERRUPT, tid, 0, 0) && !ptrace(PTRACE_CONT, tid, 0, 0))
		frozen_wait(tid);
	if (!routine.is_call_gate)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
	if (status == SYSCALL_STOP)
		return NULL;
	thread->signal = status;
	return error_explained(EAGAIN, "it did not run tare's code");
}
