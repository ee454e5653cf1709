#include "patch/remote_call.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "launch/proc.h"
#include "patch/foothold.h"
#include "x86/machine.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80, ERESTART_RESTARTBLOCK = 516 };

static struct way_back way_back_for(const struct frozen_thread *thread)
{
	const struct user_regs_struct *r = &thread->registers;
	struct way_back way = { 0,      r->r11, r->r10, r->r9,  r->r8, r->rdi,
				r->rsi, r->rdx, r->rcx, r->rax, r->rip };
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
		status = ptrace(PTRACE_SYSCALL, tid, 0, 0) ? 0 : frozen_wait(tid, INFINITY);
		if ((status != SYSCALL_STOP && !(status >> 8)) || ptrace(PTRACE_GETREGS, tid, 0, registers))
			break;
		arrivals += status == SYSCALL_STOP && registers->rip == end;
	}
	return status;
}

// One that is about to take a signal cannot be borrowed, and one in a system call had better not be.
static struct frozen_thread *choose_thread(struct frozen *frozen)
{
	struct frozen_thread *chosen = NULL;
	vec_each (thread, &frozen->threads)
		if (!thread->signal && (!chosen || (long)thread->registers.orig_rax < 0))
			chosen = thread;
	return chosen;
}

// `wanted` has the registers for the call, and gets them as they are after it.
static struct error *borrow(struct frozen *frozen, const uint8_t *entry, struct user_regs_struct *wanted)
{
	struct frozen_thread *thread = choose_thread(frozen);
	if (!thread)
		return error_explained(EAGAIN, "it is taking a signal");
	pid_t tid = thread->tid;
	frozen->foothold = foothold_find(tid, frozen->memory, frozen->foothold);
	if (!frozen->foothold)
		return error_new("its code has no spare bytes for tare to work from");
	struct way_back way = way_back_for(thread);
	struct user_regs_struct registers = thread->registers;
	registers.rip = foothold_address(frozen->foothold, entry);
	registers.rsp -= RED_ZONE + sizeof(way);
	registers.orig_rax = -1;
	registers.rax = wanted->rax;
	registers.rcx = wanted->rcx;
	registers.rdi = wanted->rdi;
	registers.rsi = wanted->rsi;
	registers.rdx = wanted->rdx;
	registers.r10 = wanted->r10;
	registers.r8 = wanted->r8;
	registers.r9 = wanted->r9;
	// In this order, the thread can go on at any point. A system call is one instruction, before which a
	// signal can still come; longer code must not meet one.
	uint64_t all_signals = ~0ULL;
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(way.signal_mask), &way.signal_mask) ||
	    !remote_write(frozen->memory, registers.rsp, &way, sizeof(way)) ||
	    ptrace(PTRACE_SETREGS, tid, 0, &registers))
		return error_explained(EAGAIN, "its thread cannot be borrowed");
	if (entry == foothold_routine)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(all_signals), &all_signals);
	int status = run_to_syscall_exit(
		tid, foothold_address(frozen->foothold, foothold_call + SYSCALL_SIZE), wanted);
	if (status != SYSCALL_STOP)
		ptrace(PTRACE_SETSIGMASK, tid, sizeof(way.signal_mask), &way.signal_mask);
	// Back to a stop like the first, from which the kernel restarts the program's own call.
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	ptrace(PTRACE_SETREGS, tid, 0, &thread->registers);
	if (status == SYSCALL_STOP && !ptrace(PTRACE_CONT, tid, 0, 0))
		frozen_wait(tid, INFINITY);
	if (status == SYSCALL_STOP)
		return NULL;
	thread->signal = status;
	return error_explained(EAGAIN, "it did not run tare's code");
}

struct error *remote_system_call(struct frozen *frozen, long number, const uint64_t arguments[static 6],
				 long *result)
{
	struct user_regs_struct registers = { .rax = number,
					      .rdi = arguments[0],
					      .rsi = arguments[1],
					      .rdx = arguments[2],
					      .r10 = arguments[3],
					      .r8 = arguments[4],
					      .r9 = arguments[5] };
	TRY(borrow(frozen, foothold_call, &registers));
	*result = (long)registers.rax;
	return NULL;
}

struct error *remote_call(struct frozen *frozen, uint64_t function, const uint64_t arguments[static 3],
			  long *result)
{
	struct user_regs_struct registers = {
		.rcx = function, .rdi = arguments[0], .rsi = arguments[1], .rdx = arguments[2]
	};
	TRY(borrow(frozen, foothold_routine, &registers));
	*result = (long)registers.r8;
	return NULL;
}

// tare's own filters allow its calls, and so does a container's.
bool filters_may_kill(pid_t pid)
{
	enum { CONTAINER_FILTERS = 1 };
	long allowed = proc_status_number(getpid(), "Seccomp_filters");
	if (proc_inner_id(pid) != pid)
		allowed += CONTAINER_FILTERS;
	return proc_status_number(pid, "Seccomp") == 1 ||
	       proc_status_number(pid, "Seccomp_filters") > allowed;
}
