#include "patch/interruption.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

// The kernel's own results for an interrupted call.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426, ENTER_HAS_TIMEOUT = 1 << 3 };

bool will_restart_syscall(const struct frozen_thread *thread)
{
	long result = -(long)thread->registers.rax;
	return (long)thread->registers.orig_rax >= 0 && result >= ERESTARTSYS &&
	       result <= ERESTART_RESTARTBLOCK;
}

bool interruption_would_show(long number, const uint64_t arguments[static 6])
{
	switch (number) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)arguments[3] > 0;
	case EPOLL_PWAIT2:
	case SYS_semtimedop:
		return arguments[3];
	case SYS_rt_sigtimedwait:
		return arguments[2];
	case SYS_io_getevents:
		return arguments[4];
	case IO_URING_ENTER:
		return arguments[3] & ENTER_HAS_TIMEOUT;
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
		SYS_write,      SYS_writev,       SYS_sendto,     SYS_sendmsg
	};
	for (size_t i = 0; i < COUNT_OF(repeatable); i++)
		if (number == repeatable[i])
			return true;
	return false;
}

// /dev/zero, /dev/urandom and their kin, whose reads are short only if they are interrupted.
static bool is_endless(pid_t tid, int file)
{
	enum { MEMORY_DEVICES = 1 };
	scoped(mem) char *path = eformat("/proc/%d/fd/%d", tid, file);
	struct stat status;
	return !stat(path, &status) && S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
}

// Whether the call does not return before it has transferred everything, but for a signal.
static bool promises_all(const struct frozen_thread *thread)
{
	const struct user_regs_struct *r = &thread->registers;
	switch ((long)r->orig_rax) {
	case SYS_write:
	case SYS_sendto:
		return r->rax < r->rdx;
	case SYS_writev:
	case SYS_sendmsg:
		return true;
	case SYS_recvfrom:
		return r->rax < r->rdx && (r->r10 & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
	case SYS_recvmsg:
		return (r->rdx & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
	case SYS_getrandom:
		return r->rax < r->rsi;
	case SYS_read:
		return r->rax < r->rdx && is_endless(thread->tid, (int)r->rdi);
	default:
		return false;
	}
}

void interruption_restart(struct frozen_thread *thread)
{
	if ((long)thread->registers.rax == -EINTR && is_repeatable((long)thread->registers.orig_rax))
		thread->registers.rax = -ERESTARTNOHAND;
}

void interruption_finish(struct frozen_thread *thread, uint64_t transfer_gate)
{
	struct user_regs_struct *r = &thread->registers;
	if ((long)r->rax > 0 && transfer_gate && !thread->signal && promises_all(thread)) {
		r->rcx = r->orig_rax;
		r->r11 = r->rip;
		r->rip = transfer_gate;
		r->orig_rax = -1;
	}
}
