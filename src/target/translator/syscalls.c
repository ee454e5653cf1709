#include "target/translator/syscalls.h"

#include "target/translator/channel.h"
#include "target/translator/clone.h"
#include "target/translator/code_changes.h"
#include "target/translator/exec.h"
#include "target/translator/incognito.h"
#include "target/translator/memory_limits.h"
#include "target/translator/memory_locks.h"
#include "target/translator/recorder.h"
#include "target/translator/rseq.h"
#include "target/translator/sandbox.h"
#include "target/translator/signal_frame.h"
#include "target/translator/signals.h"
#include "target/translator/threads.h"

#include <asm/prctl.h>

enum { SYS_EPOLL_PWAIT2 = 441, ARCH_SHADOW_STACK_ENABLE = 0x5001 };

static long pass(struct thread *thread, long number, const uint64_t arguments[6])
{
	return guest_syscall(&thread->context, number, arguments);
}

static long arch_prctl(struct thread *thread, const uint64_t arguments[6])
{
	struct context *context = &thread->context;
	long result;
	switch (arguments[0]) {
	case ARCH_SET_FS:
		recorder_stop(thread);
		result = pass(thread, SYS_arch_prctl, arguments);
		thread->fs_base = result == 0 ? arguments[1] : thread->fs_base;
		return result;
	case ARCH_SET_GS:
		recorder_stop(thread);
		result = pass(thread, SYS_arch_prctl, arguments);
		context->gs_base = result == 0 ? arguments[1] : context->gs_base;
		set_gs_base((uint64_t)thread);
		return result;
	case ARCH_GET_GS:
		return guest_copy(as_pointer(arguments[1]), &context->gs_base, sizeof(context->gs_base))
			       ? 0
			       : -EFAULT;
	case ARCH_SHADOW_STACK_ENABLE: // Translated calls and returns are jumps.
		return -EOPNOTSUPP;
	default:
		return pass(thread, SYS_arch_prctl, arguments);
	}
}

// A handler that interrupts one of these calls runs with the call's mask, which only the call knows.
static long wait_with_mask(struct thread *thread, long number, const uint64_t arguments[6], unsigned argument)
{
	long result = pass(thread, number, arguments);
	uint64_t mask = arguments[argument];
	if (result != -EINTR || !thread->context.signal || !mask)
		return result;
	bool indirect = argument == 5; // There was no room for the mask's size beside it.
	if ((!indirect || guest_copy(&mask, as_pointer(mask), sizeof(mask))) && mask)
		guest_copy(&thread->pending.blocked_in_call, as_pointer(mask), sizeof(mask));
	return result;
}

static long read_link(struct thread *thread, long number, const uint64_t arguments[6], unsigned path)
{
	if ((int)arguments[path + 2] <= 0 || !exec_names_own_program(arguments[path]))
		return pass(thread, number, arguments);
	size_t length = text_length(exec_own_program()), room = (unsigned)arguments[path + 2];
	length = length < room ? length : room;
	return guest_copy(as_pointer(arguments[path + 1]), exec_own_program(), length) ? (long)length
										       : -EFAULT;
}

static long follow_path(struct thread *thread, long number, uint64_t arguments[6], unsigned path,
			bool follows)
{
	if (follows && exec_names_own_program(arguments[path]))
		arguments[path] = (uint64_t)exec_own_program();
	return pass(thread, number, arguments);
}

static long exit_thread(struct thread *thread, long number, long status)
{
	uint64_t blocked;
	if (!signals_block_all(thread, &blocked))
		return SYSCALL_RESTART;
	recorder_stop(thread);
	if (number == SYS_exit_group) {
		recorder_end_process(thread);
		return sys(SYS_exit_group, status);
	}
	struct process *process = thread->process;
	recorder_announce((struct cache_origin){
		.thread = thread->id, .process = process->id, .flags = CACHE_THREAD_ENDS });
	if (atomic_fetch_sub(&process->threads, 1) == 1)
		recorder_end_process(thread);
	threads_exit(thread, status);
}

static long run(struct thread *thread, long number, uint64_t arguments[6])
{
	long refusal;
	if (sandbox_refuses(thread, number, arguments, &refusal))
		return refusal;
	switch (number) {
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_mremap:
	case SYS_shmat:
	case SYS_shmdt:
	case SYS_madvise:
		return code_changes_map(thread, number, arguments);
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendfile:
	case SYS_splice:
	case SYS_copy_file_range:
		return code_changes_write(thread, number, arguments);
	case SYS_ptrace:
		return code_changes_ptrace(thread, arguments);
	case SYS_membarrier:
		return code_changes_membarrier(thread, arguments);
	case SYS_rt_sigaction:
		return signals_sigaction(thread, arguments);
	case SYS_sigaltstack:
		return signal_frame_sigaltstack(thread, arguments);
	case SYS_rt_sigsuspend:
		return wait_with_mask(thread, number, arguments, 0);
	case SYS_ppoll:
		return wait_with_mask(thread, number, arguments, 3);
	case SYS_epoll_pwait:
	case SYS_EPOLL_PWAIT2:
		return wait_with_mask(thread, number, arguments, 4);
	case SYS_pselect6:
	case SYS_io_pgetevents:
		return wait_with_mask(thread, number, arguments, 5);
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		return clone_run(thread, number, arguments);
	case SYS_execve:
		return exec_run(thread,
				(struct exec_call){ AT_FDCWD, arguments[0], arguments[1], arguments[2], 0 });
	case SYS_execveat:
		return exec_run(thread, (struct exec_call){ (int)arguments[0], arguments[1], arguments[2],
							    arguments[3], (int)arguments[4] });
	case SYS_exit:
	case SYS_exit_group:
		return exit_thread(thread, number, (long)arguments[0]);
	case SYS_prlimit64:
		return limits_prlimit(thread->process->limits, arguments);
	case SYS_setrlimit:
		return arguments[1] ? limits_prlimit(thread->process->limits,
						     (uint64_t[6]){ 0, arguments[0], arguments[1] })
				    : -EFAULT;
	case SYS_getrlimit:
		return arguments[1] ? limits_prlimit(thread->process->limits,
						     (uint64_t[6]){ 0, arguments[0], 0, arguments[1] })
				    : -EFAULT;
	case SYS_arch_prctl:
		return arch_prctl(thread, arguments);
	case SYS_rseq:
		return rseq_register(thread, arguments);
	case SYS_mlockall:
		return memory_locks_lock_all(thread, arguments);
	case SYS_seccomp:
	case SYS_prctl:
		return sandbox_call(thread, number, arguments);
	case SYS_readlink:
	case SYS_readlinkat:
		return read_link(thread, number, arguments, number == SYS_readlinkat);
	case SYS_open:
	case SYS_openat:
		incognito_before_open(arguments[number == SYS_openat]);
		return follow_path(thread, number, arguments, number == SYS_openat,
				   !(arguments[number == SYS_openat ? 2 : 1] & O_NOFOLLOW));
	case SYS_stat:
		return follow_path(thread, number, arguments, 0, true);
	case SYS_newfstatat:
	case SYS_statx:
		return follow_path(thread, number, arguments, 1,
				   !(arguments[number == SYS_statx ? 2 : 3] & AT_SYMLINK_NOFOLLOW));
	default:
		return pass(thread, number, arguments);
	}
}

void syscalls_run(struct thread *thread)
{
	struct context *context = &thread->context;
	uint64_t *registers = context->registers;
	uint64_t arguments[6] = { registers[RDI], registers[RSI], registers[RDX],
				  registers[R10], registers[R8],  registers[R9] };
	// The call may block, or wake a thread whose references must come after the ones so far.
	// A bank of counters is better used by another process meanwhile.
	if (threads_first()->next || options.counts_only)
		recorder_stop(thread);
	else
		recorder_publish(thread);
	rseq_release(thread);

	if (!context->signal && !sandbox_admits(thread, (int)registers[RAX]))
		return;
	if ((int)registers[RAX] == SYS_rt_sigreturn) {
		if (!signals_return(thread))
			context->pc -= SYSCALL_SIZE;
		return;
	}
	registers[RCX] = context->pc;
	registers[R11] = context->flags;
	long result = context->signal ? SYSCALL_RESTART : run(thread, (int)registers[RAX], arguments);
	if (context->signal == SIGSYS && thread->pending.info.si_call_addr == guest_syscall_end)
		thread->pending.info.si_call_addr = as_pointer(context->pc);
	if (result == SYSCALL_RESTART)
		context->pc -= SYSCALL_SIZE;
	else
		registers[RAX] = result;
}
