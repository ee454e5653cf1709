#include "patch/interruption.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "patch/timeouts.h"
#include "patch/transfers.h"
#include "x86/machine.h"

enum { EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426 };

#define LEAST_SLEEP_S 0.001 // is not worth taking off a timeout

enum stop_effect interruption_effect(long number)
{
	switch (number) {
	case SYS_futex:
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_select:
	case SYS_pselect6:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_msgrcv:
	case SYS_mq_timedreceive:
	case SYS_restart_syscall:
		return STOP_RESUMED;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case EPOLL_PWAIT2:
	case SYS_rt_sigtimedwait:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_accept:
	case SYS_accept4:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
		return STOP_REPAIRED;
	default:
		return STOP_SHOWS;
	}
}

bool has_own_mask(const struct blocked_call *call)
{
	switch (call->number) {
	case SYS_rt_sigsuspend:
		return true;
	case SYS_ppoll:
		return call->arguments[3];
	case SYS_epoll_pwait:
	case EPOLL_PWAIT2:
		return call->arguments[4];
	case SYS_pselect6:
		return call->arguments[5];
	default:
		return false;
	}
}

// These fail with EINTR though no handler ran, and have done nothing by then.
static bool is_repeatable(long number)
{
	static const long repeatable[] = {
		SYS_epoll_wait, SYS_epoll_pwait,  EPOLL_PWAIT2,   SYS_rt_sigtimedwait, SYS_semop,
		SYS_semtimedop, SYS_io_getevents, IO_URING_ENTER, SYS_accept,          SYS_accept4,
		SYS_read,       SYS_readv,        SYS_recvfrom,   SYS_recvmsg,         SYS_recvmmsg,
		SYS_write,      SYS_writev,       SYS_sendto,     SYS_sendmsg,         SYS_sendmmsg,
		SYS_connect,    SYS_sendfile,     SYS_splice,     SYS_getrandom,       SYS_copy_file_range
	};
	for (size_t i = 0; i < COUNT_OF(repeatable); i++)
		if (number == repeatable[i])
			return true;
	return false;
}

// If its call in the code cave is not over, the thread is taken back to where it came from.
static void leave_cave(struct frozen_thread *thread)
{
	struct user_regs_struct *r = &thread->registers;
	if (!cave_may_be_at(r->rip, cave_resume + SYSCALL_SIZE))
		return;
	scoped(fd) int memory = proc_open_memory(thread->tid, O_RDONLY);
	struct resumption resumption;
	if (!cave_has_at(memory, r->rip, cave_resume + SYSCALL_SIZE) ||
	    !remote_read(memory, r->rsp, &resumption, sizeof(resumption)))
		return;
	if (resumption.done > 0)
		r->rax = resumption.done + ((long)r->rax > 0 ? r->rax : 0);
	else if (will_restart_syscall(thread))
		r->rax = -ERESTARTNOHAND;
	else
		return;
	r->rdi = resumption.original.rdi;
	r->rsi = resumption.original.rsi;
	r->rdx = resumption.original.rdx;
	r->r10 = resumption.original.r10;
	r->r8 = resumption.original.r8;
	r->rip = resumption.original.rip;
	r->orig_rax = resumption.original.number;
	r->rsp += sizeof(resumption) + RED_ZONE;
	thread->asleep_since = resumption.asleep_since;
}

// After an earlier stop the kernel has set the call up to start again, and the thread has yet to get there.
// Its number then looks like a result.
static bool is_rewound(const struct frozen_thread *thread)
{
	enum { SYSCALL = 0x050f };
	const struct user_regs_struct *r = &thread->registers;
	if (r->rax != r->orig_rax)
		return false;
	long code = ptrace(PTRACE_PEEKTEXT, thread->tid, r->rip - SYSCALL_SIZE, 0);
	return (uint16_t)code != SYSCALL && (uint16_t)(code >> 16) == SYSCALL;
}

bool interruption_begin(struct frozen_thread *thread, int status)
{
	struct user_regs_struct *r = &thread->registers;
	thread->signal = status >> 8 ? 0 : status;
	if (ptrace(PTRACE_GETREGS, thread->tid, 0, r))
		return false;
	if (is_rewound(thread))
		r->orig_rax = -1;
	if ((long)r->rax == -EINTR && is_repeatable((long)r->orig_rax))
		r->rax = -ERESTARTNOHAND;
	if ((long)r->orig_rax >= 0)
		leave_cave(thread);
	return true;
}

// A socket's timeout is no argument, so poll() waits for what is left of it. A filter might not allow that.
static bool plan_wait(pid_t pid, int memory, struct user_regs_struct *r, struct resumption *resumption,
		      uint64_t address)
{
	unsigned long long *arguments[] = { &r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8 };
	struct timeout timeout = timeout_of(
		pid, memory,
		&(struct blocked_call){ (long)r->orig_rax, { r->rdi, r->rsi, r->rdx, r->r10, r->r8 } });
	double left = fmax(timeout.seconds - (clock_now() - resumption->asleep_since), 0);
	uint64_t milliseconds = (uint64_t)fmin(ceil(1e3 * left), INT32_MAX);
	if (timeout.kind == TIMEOUT_MILLISECONDS) {
		*arguments[timeout.argument] = milliseconds;
	} else if (timeout.kind == TIMEOUT_TIMESPEC) {
		resumption->timeout = timespec_from_seconds(fmin(left, INT32_MAX));
		*arguments[timeout.argument] = address + offsetof(struct resumption, timeout);
	} else if (timeout.kind == TIMEOUT_OF_SOCKET && !proc_filters_may_kill(pid)) {
		resumption->polled = (struct pollfd){ (int)r->rdi, (short)timeout.argument };
		resumption->done = -EAGAIN;
		resumption->next.after = 1;
		r->orig_rax = SYS_poll;
		r->rdi = address + offsetof(struct resumption, polled);
		r->rsi = 1;
		r->rdx = milliseconds;
	} else {
		return false;
	}
	return true;
}

static struct user_regs_struct plan_rest(const struct frozen_thread *thread)
{
	struct user_regs_struct r = thread->registers;
	bool is_cut = (long)r.rax > 0 && is_transfer(&r);
	bool has_waited = (long)r.rax == -ERESTARTNOHAND && thread->asleep_since > 0 &&
			  clock_now() > thread->asleep_since + LEAST_SLEEP_S;
	if (!is_cut && !has_waited)
		return r;
	struct resumption resumption = {
		.next = { INT64_MIN, 0, r.orig_rax, r.rdi, r.rsi, r.rdx },
		.original = { r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.rip, r.orig_rax },
		.asleep_since = thread->asleep_since,
	};
	r.rsp -= RED_ZONE + sizeof(resumption);
	scoped(fd) int memory = proc_open_memory(thread->tid, O_RDWR);
	bool is_planned = is_cut ? transfer_plan_rest(thread->tid, memory, &r, &resumption, r.rsp)
				 : plan_wait(thread->pid, memory, &r, &resumption, r.rsp);
	uint64_t *cave = thread->cave;
	if (!is_planned || !(*cave = cave_find(thread->tid, memory, *cave)) ||
	    !remote_write(memory, r.rsp, &resumption, sizeof(resumption)))
		return thread->registers;
	r.rip = cave_address(*cave, cave_resume + SYSCALL_SIZE);
	r.rax = -ERESTARTNOHAND;
	return r;
}

struct user_regs_struct interruption_prepare(const struct frozen_thread *thread)
{
	struct user_regs_struct registers = plan_rest(thread);
	ptrace(PTRACE_SETREGS, thread->tid, 0, &registers);
	return registers;
}

void interruption_end(const struct frozen_thread *thread)
{
	interruption_prepare(thread);
	ptrace(PTRACE_DETACH, thread->tid, 0, thread->signal);
}
