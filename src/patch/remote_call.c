#include "patch/remote_call.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "launch/proc.h"
#include "launch/thread_state.h"
#include "patch/code_cave.h"
#include "patch/interruption.h"
#include "x86/machine.h"

enum { PATIENCE_US = 500000 };

static struct way_back way_back_for(const struct frozen_thread *thread)
{
	const struct user_regs_struct *r = &thread->registers;
	struct way_back way = { 0,      r->r11, r->r10, r->r9,  r->r8,     r->rdi,
				r->rsi, r->rdx, r->rcx, r->rax, r->eflags, r->rip };
	if (will_restart_syscall(thread)) {
		way.rax = (long)r->rax == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : r->orig_rax;
		way.rip -= SYSCALL_SIZE;
	}
	return way;
}

// One that was left waiting for too long has gone on, and may have written anything there.
static bool is_over(const struct errand *errand)
{
	return errand->is_done || errand->patience.tv_usec != PATIENCE_US;
}

// Gives the status of the stop at which it ended. Stopping at each system call would take many times as long.
static int run_errand(const struct frozen *frozen, pid_t tid, uint64_t address, struct errand *errand)
{
	ptrace(PTRACE_CONT, tid, 0, 0);
	for (struct thread_state state; remote_read(frozen->memory, address, errand, sizeof(*errand)) &&
					!is_over(errand) && thread_state_read(frozen->pid, tid, &state) &&
					!state.has_ended;) {
		int status = frozen_wait(tid, -1);
		if (status >> 8) // Job control must wait for the thaw.
			ptrace(PTRACE_CONT, tid, 0, 0);
		else if (status)
			return status;
		sched_yield();
	}
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return frozen_wait(tid, INFINITY);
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

enum dispatch remote_dispatch(pid_t tid)
{
	enum { GET_DISPATCH_CONFIG = 0x4211, SET_DISPATCH = 59 };
	struct {
		uint64_t mode, selector, offset, length;
	} config = { 0 };
	if (!ptrace((int)GET_DISPATCH_CONFIG, tid, sizeof(config), &config))
		return config.mode ? DISPATCH_ON : DISPATCH_OFF;
	return errno == EIO && !prctl(SET_DISPATCH, 0, 0, 0, 0) ? DISPATCH_UNKNOWN : DISPATCH_OFF;
}

// `wanted` has the registers for the call.
static struct error *borrow(struct frozen *frozen, const uint8_t *entry,
			    const struct user_regs_struct *wanted, long *result)
{
	vec_each (stopped, &frozen->threads)
		if (remote_dispatch(stopped->tid) == DISPATCH_ON)
			return error_new("it answers its own system calls, and might be killed for tare's");
	struct frozen_thread *thread = choose_thread(frozen);
	if (!thread)
		return error_explained(EAGAIN, "it is taking a signal");
	pid_t tid = thread->tid;
	frozen->cave = cave_find(tid, frozen->memory, frozen->cave);
	if (!frozen->cave)
		return error_new("its code has no spare bytes for tare to work from");
	struct frozen_thread prepared = { .registers = interruption_prepare(thread) };
	struct errand errand = { .patience.tv_usec = PATIENCE_US, .way_back = way_back_for(&prepared) };
	struct user_regs_struct registers = prepared.registers;
	registers.rip = cave_address(frozen->cave, entry);
	registers.rsp -= RED_ZONE + sizeof(errand);
	registers.orig_rax = -1;
	registers.rax = wanted->rax;
	registers.rcx = wanted->rcx;
	registers.rdi = wanted->rdi;
	registers.rsi = wanted->rsi;
	registers.rdx = wanted->rdx;
	registers.r10 = wanted->r10;
	registers.r8 = wanted->r8;
	registers.r9 = wanted->r9;
	// In this order, the thread can go on by itself at any point.
	uint64_t all_signals = ~0ULL, *mask = &errand.way_back.signal_mask, address = registers.rsp;
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(*mask), mask) ||
	    !remote_write(frozen->memory, address, &errand, sizeof(errand)) ||
	    ptrace(PTRACE_SETREGS, tid, 0, &registers))
		return error_explained(EAGAIN, "its thread cannot be borrowed");
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(all_signals), &all_signals);
	struct errand report = errand;
	int status = run_errand(frozen, tid, address, &report);
	ptrace(PTRACE_GETREGS, tid, 0, &registers);
	bool has_waited = registers.rip - frozen->cave <= (uint64_t)(cave_leave - cave_start);
	if (is_over(&report) && !has_waited) {
		interruption_begin(thread, status);
		return error_explained(EAGAIN, "tare was too slow for it");
	}
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(*mask), mask);
	ptrace(PTRACE_SETREGS, tid, 0, &prepared.registers);
	thread->signal = status >> 8 ? 0 : status;
	*result = report.result;
	return report.is_done ? NULL : error_explained(EAGAIN, "it did not run tare's code");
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
	return borrow(frozen, cave_call, &registers, result);
}

struct error *remote_checked_call(struct frozen *frozen, long number, const uint64_t arguments[static 6],
				  long *result)
{
	TRY(remote_system_call(frozen, number, arguments, result));
	return *result < 0 ? error_os((int)-*result, "system call %ld in it", number) : NULL;
}

struct error *remote_call(struct frozen *frozen, uint64_t function, const uint64_t arguments[static 3],
			  long *result)
{
	struct user_regs_struct registers = {
		.rcx = function, .rdi = arguments[0], .rsi = arguments[1], .rdx = arguments[2]
	};
	return borrow(frozen, cave_routine, &registers, result);
}
