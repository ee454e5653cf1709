#include "target/translator/signals.h"

#include "target/translator/fault.h"
#include "target/translator/fpu.h"
#include "target/translator/recorder.h"
#include "target/translator/signal_frame.h"

#include <ucontext.h>

enum { HANDLER_DEFAULT = 0, HANDLER_IGNORE = 1 };

static const uint64_t fault_signals =
	1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGILL - 1) | 1 << (SIGFPE - 1) | 1 << (SIGTRAP - 1);

// The layout of the kernel's latest frame, for the rare frame that follows no real signal.
static struct fpu_layout latest_layout;

static uint64_t *mask_in(ucontext_t *interrupted)
{
	return (uint64_t *)&interrupted->uc_sigmask;
}

static void hold(struct thread *thread, const siginfo_t *info, ucontext_t *interrupted)
{
	const greg_t *registers = interrupted->uc_mcontext.gregs;
	struct pending_signal *pending = &thread->pending;
	pending->info = *info;
	pending->action = thread->process->actions[info->si_signo];
	pending->blocked = thread->stepping ? thread->blocked_outside : *mask_in(interrupted);
	pending->blocked_in_call = pending->blocked;
	pending->error = registers[REG_ERR];
	pending->trap = registers[REG_TRAPNO];
	pending->cr2 = registers[REG_CR2];
	const char *legacy_end = (const char *)interrupted->uc_mcontext.fpregs + FPU_LEGACY_BYTES;
	memcpy(&pending->fpu, legacy_end - sizeof(pending->fpu), sizeof(pending->fpu));
	latest_layout = pending->fpu;
	*mask_in(interrupted) = ~fault_signals;
	thread->context.signal = info->si_signo;
	atomic_store(&thread->context.minus_limit, 0);
}

static _Noreturn void die(int signal)
{
	struct signal_action action = { .handler = HANDLER_DEFAULT };
	sys(SYS_rt_sigaction, signal, &action, 0, sizeof(action.mask));
	signals_set_mask(~signal_bit(signal));
	sys(SYS_tkill, sys(SYS_gettid), signal);
	for (;;) // The first process of a pid namespace can only die of a real fault.
		__asm__ volatile("hlt");
}

static void end_step(struct thread *thread, const siginfo_t *info, ucontext_t *interrupted)
{
	greg_t *registers = interrupted->uc_mcontext.gregs;
	struct context *context = &thread->context;
	bool traces_itself = context->flags & FLAG_TRAP;
	signal_frame_read_registers(context, registers);
	if (!traces_itself)
		context->flags &= ~(uint64_t)FLAG_TRAP;
	if (context->signal)
		*mask_in(interrupted) = ~fault_signals;
	else if (traces_itself || info->si_signo != SIGTRAP || info->si_code != TRAP_TRACE)
		hold(thread, info, interrupted);
	else
		*mask_in(interrupted) = thread->blocked_outside;
	thread->stepping = false;
	registers[REG_RIP] = (greg_t)return_to_host;
	registers[REG_RSP] = (greg_t)context->host_stack;
	registers[REG_EFL] = 0;
	registers[REG_CSGSFS] = USER_STACK_SEGMENT | CODE_SEGMENT_64;
}

// A signal that awaits delivery goes first: the fault then happens again when its handler returns.
static void on_fault(struct thread *thread, const siginfo_t *info, ucontext_t *interrupted)
{
	greg_t *pc = &interrupted->uc_mcontext.gregs[REG_RIP];
	if (*pc == (greg_t)guest_copy_access || *pc == (greg_t)guest_peek_access) {
		*pc = (greg_t)guest_copy_failed;
	} else if (thread->stepping) {
		end_step(thread, info, interrupted);
	} else if (fault_is_in_trace(*pc)) {
		if (!thread->context.signal)
			hold(thread, info, interrupted);
		if (has_base_instructions) // The instruction may have been lent the program's gs.
			set_gs_base((uint64_t)thread);
		thread->context.exit = EXIT_FAULT;
		thread->interrupted_code = *pc;
		thread->trapped = info->si_signo == SIGTRAP;
		*pc = (greg_t)leave_cache;
	} else {
		die(info->si_signo);
	}
}

static bool is_fault(const siginfo_t *info)
{
	if (info->si_signo == SIGTRAP)
		return info->si_code == SI_KERNEL || info->si_code == TRAP_BRKPT ||
		       info->si_code == TRAP_TRACE;
	if (info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO)
		return false;
	return fault_signals & signal_bit(info->si_signo) && info->si_code > 0;
}

static void on_signal(int signal, siginfo_t *info, void *argument)
{
	__builtin_ia32_writeeflags_u64(0); // The kernel leaves the program's alignment checks on.
	ucontext_t *interrupted = argument;
	struct thread *thread = thread_owning(interrupted);
	greg_t *pc = &interrupted->uc_mcontext.gregs[REG_RIP];
	if (is_fault(info)) {
		on_fault(thread, info, interrupted);
	} else if (thread->context.signal) {
		// Someone sent a fault signal, which stays unblocked. Put it back.
		*mask_in(interrupted) |= signal_bit(signal);
		sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), sys(SYS_gettid), signal, info);
	} else {
		hold(thread, info, interrupted);
		if (*pc >= (greg_t)guest_syscall_begin && *pc < (greg_t)guest_syscall_end)
			*pc = (greg_t)guest_syscall_restart;
	}
}

static long install(int signal, const struct signal_action *wanted)
{
	struct signal_action real = *wanted;
	if (wanted->handler > HANDLER_IGNORE || fault_signals & signal_bit(signal)) {
		uint64_t kept = wanted->handler > HANDLER_IGNORE ? wanted->flags : SA_RESTART;
		real = (struct signal_action){
			.handler = (uint64_t)on_signal,
			.flags = SA_SIGINFO | SA_ONSTACK | KERNEL_SA_RESTORER |
				 (kept & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT)),
			.restorer = (uint64_t)return_from_handler,
			.mask = ~0ULL,
		};
	}
	return sys(SYS_rt_sigaction, signal, &real, 0, sizeof(real.mask));
}

void signals_init(struct process *process)
{
	for (int signal = 1; signal <= SIGNAL_COUNT; signal++) {
		struct signal_action *action = &process->actions[signal];
		sys(SYS_rt_sigaction, signal, 0, action, sizeof(action->mask));
		if (fault_signals & signal_bit(signal))
			install(signal, action);
	}
}

void signals_before_exec(const struct process *process)
{
	for (int signal = 1; signal <= SIGNAL_COUNT; signal++)
		if (fault_signals & signal_bit(signal) && process->actions[signal].handler == HANDLER_IGNORE)
			sys(SYS_rt_sigaction, signal, &process->actions[signal], 0, sizeof(uint64_t));
}

void signals_after_failed_exec(const struct process *process)
{
	for (int signal = 1; signal <= SIGNAL_COUNT; signal++)
		if (fault_signals & signal_bit(signal))
			install(signal, &process->actions[signal]);
}

long signals_sigaction(struct thread *thread, const uint64_t arguments[6])
{
	int signal = (int)arguments[0];
	struct signal_action wanted, previous;
	if (signal < 1 || signal > SIGNAL_COUNT || arguments[3] != sizeof(wanted.mask))
		return -EINVAL;
	previous = thread->process->actions[signal];
	if (arguments[1]) {
		if (!guest_copy(&wanted, as_pointer(arguments[1]), sizeof(wanted)))
			return -EFAULT;
		if (signal == SIGKILL || signal == SIGSTOP)
			return -EINVAL;
		wanted.mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
		thread->process->actions[signal] = wanted;
		install(signal, &wanted);
	}
	return !arguments[2] || guest_copy(as_pointer(arguments[2]), &previous, sizeof(previous)) ? 0
												  : -EFAULT;
}

void signals_set_mask(uint64_t mask)
{
	sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));
}

static bool swap_mask(struct thread *thread, uint64_t mask, uint64_t *previous)
{
	uint64_t arguments[6] = { SIG_SETMASK, (uint64_t)&mask, (uint64_t)previous, sizeof(mask),
				  0,           own_call_mark };
	return guest_syscall(&thread->context, SYS_rt_sigprocmask, arguments) != SYSCALL_RESTART;
}

bool signals_block_all(struct thread *thread, uint64_t *previous)
{
	return swap_mask(thread, ~0ULL, previous);
}

void signals_step(struct thread *thread)
{
	struct context *context = &thread->context;
	if (!swap_mask(thread, ~fault_signals, &thread->blocked_outside))
		return;
	thread->stepping = true;
	set_gs_base(context->gs_base);
	step_natively(context);
	get_segment_bases(&thread->fs_base, &context->gs_base);
	set_gs_base((uint64_t)thread);
}

static void hold_segv(struct thread *thread, int code, uint64_t address)
{
	thread->pending.info = (siginfo_t){ .si_signo = SIGSEGV, .si_code = code };
	thread->pending.info.si_addr = as_pointer(address);
	thread->pending.action = thread->process->actions[SIGSEGV];
	thread->pending.fpu = latest_layout;
	thread->context.signal = SIGSEGV;
}

void signals_raise_fault(struct thread *thread, uint64_t address)
{
	uint64_t blocked;
	if (!swap_mask(thread, ~fault_signals, &blocked))
		return;
	thread->pending.blocked = thread->pending.blocked_in_call = blocked;
	hold_segv(thread, SEGV_MAPERR, address);
}

static void finish_delivery(struct thread *thread, uint64_t mask)
{
	thread->context.signal = 0;
	signals_set_mask(mask);
}

// For a signal with no handler. It is a fault, or its action was changed as it arrived.
static void deliver_default(struct thread *thread, int signal)
{
	const struct pending_signal *pending = &thread->pending;
	if (is_fault(&pending->info) ||
	    (fault_signals & signal_bit(signal) && pending->action.handler == HANDLER_DEFAULT)) {
		recorder_end_process(thread);
		die(signal);
	}
	if (pending->action.handler == HANDLER_DEFAULT)
		sys(SYS_tkill, sys(SYS_gettid), signal);
	finish_delivery(thread, pending->blocked);
}

void signals_deliver(struct thread *thread)
{
	int signal = thread->context.signal;
	const struct pending_signal *pending = &thread->pending;
	const struct signal_action *action = &pending->action;
	if (action->handler <= HANDLER_IGNORE ||
	    (is_fault(&pending->info) && pending->blocked & signal_bit(signal))) {
		deliver_default(thread, signal);
	} else if (signal_frame_push(thread)) {
		if (action->flags & SA_RESETHAND) {
			thread->process->actions[signal].handler = HANDLER_DEFAULT;
			install(signal, &thread->process->actions[signal]);
		}
		finish_delivery(thread, pending->blocked_in_call | action->mask |
						(action->flags & SA_NODEFER ? 0 : signal_bit(signal)));
	} else { // There is no room on the stack.
		if (signal == SIGSEGV)
			thread->process->actions[SIGSEGV].handler = HANDLER_DEFAULT;
		hold_segv(thread, SI_KERNEL, 0);
	}
}

bool signals_return(struct thread *thread)
{
	struct signal_context saved;
	uint64_t address = thread->context.registers[RSP];
	if (!guest_copy(&saved, as_pointer(address), sizeof(saved))) {
		signals_raise_fault(thread, address);
		return false;
	}
	if (!swap_mask(thread, saved.mask, NULL))
		return false;
	if (!signal_frame_restore(thread, &saved))
		signals_raise_fault(thread, (uint64_t)saved.machine.fpregs);
	return true;
}
