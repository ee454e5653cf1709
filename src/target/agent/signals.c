// Stands in front of the program's signal handlers, for signals that find a thread in tare's code.
//
// A fault in an instruction that a probe has moved shows the original address. Other signals keep the real
// one, which is always safe to resume at, however late; hooks.c says what is there.
#include <signal.h>
#include <ucontext.h>

#include "target/agent/agent.h"

typedef void handler_t(int signal, siginfo_t *info, ucontext_t *context);

struct kernel_sigaction {
	uint64_t handler, flags, restorer, mask;
};

enum { MOST_MOVED_INSTRUCTIONS = 16 };

// Where to resume if the handler has stepped over the instruction: the original of the next may be
// overwritten.
static uint64_t resume_address(const struct agent_module *module, const struct code_map_entry *faulted,
			       uint64_t wanted)
{
	const struct code_map_entry *end = (const struct code_map_entry *)module->map + module->map_count;
	for (const struct code_map_entry *entry = faulted + 1;
	     entry < end && entry <= faulted + MOST_MOVED_INSTRUCTIONS && !code_map_is_probe(entry); entry++)
		if (module->text + entry->original == wanted)
			return module->area + code_map_offset(entry);
	return wanted;
}

static void handle_at_original(int signal, siginfo_t *info, ucontext_t *context, handler_t *handler,
			       const struct agent_module *module)
{
	uint64_t *pc = (uint64_t *)&context->uc_mcontext.gregs[REG_RIP], moved = *pc;
	const struct code_map_entry *entry = module_map_entry(module, moved);
	uint64_t original = module->text + entry->original;
	*pc = original;
	if ((uintptr_t)info->si_addr == moved)
		info->si_addr = (void *)original;
	handler(signal, info, context);
	*pc = *pc == original ? moved : resume_address(module, entry, *pc);
}

static bool is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

uint64_t mark_interruption(uint64_t sp)
{
	if (agent->retired)
		return 0;
	uint64_t outer = this_thread()->interrupted_sp;
	this_thread()->interrupted_sp = sp;
	return outer;
}

// A handler that leaves by a longjmp leaves its mark behind.
bool is_in_interruption(const void *sp)
{
	enum { DEEPEST_HANDLER = 64 << 10 };
	return !agent->retired && this_thread()->interrupted_sp - (uintptr_t)sp < DEEPEST_HANDLER;
}

static __attribute__((noinline)) void handle_in_own_code(int signal, siginfo_t *info, ucontext_t *context,
							 handler_t *handler)
{
	const struct agent_module *module = module_with_trampoline(context->uc_mcontext.gregs[REG_RIP]);
	uint64_t outer = mark_interruption((uintptr_t)context);
	if (module && is_fault(signal))
		handle_at_original(signal, info, context, handler, module);
	else
		handler(signal, info, context);
	mark_interruption(outer);
}

// Both calls are jumps, so that a backtrace from the handler shows nothing of this.
static inline __attribute__((always_inline)) void on_signal(int signal, siginfo_t *info, ucontext_t *context,
							    int bank)
{
	handler_t *handler = (handler_t *)agent->handlers[bank][signal];
	// If the program found this function by a way that tare does not see, it may call it with any
	// arguments.
	bool from_kernel = (char *)context == (char *)__builtin_frame_address(0) + 16;
	if (from_kernel && is_own_code(context->uc_mcontext.gregs[REG_RIP]))
		handle_in_own_code(signal, info, context, handler);
	else
		handler(signal, info, context);
}

// A new handler goes into the bank that is not in use, so that it takes effect together with its flags.
static void on_signal_0(int signal, siginfo_t *info, ucontext_t *context)
{
	on_signal(signal, info, context, 0);
}

static void on_signal_1(int signal, siginfo_t *info, ucontext_t *context)
{
	on_signal(signal, info, context, 1);
}

static bool is_wrapper(uint64_t handler)
{
	return handler == (uintptr_t)on_signal_0 || handler == (uintptr_t)on_signal_1;
}

static bool wrap(int signal, struct kernel_sigaction *action)
{
	if (action->handler <= (uintptr_t)SIG_IGN || is_wrapper(action->handler) ||
	    !(is_fault(signal) || shared_board->hooks_stay))
		return false;
	int bank = agent->handler_banks[signal] ^= 1;
	agent->handlers[bank][signal] = action->handler;
	action->handler = bank ? (uintptr_t)on_signal_1 : (uintptr_t)on_signal_0;
	return true;
}

static bool unwrap(int signal, struct kernel_sigaction *action)
{
	if (!is_wrapper(action->handler))
		return false;
	action->handler = agent->handlers[action->handler == (uintptr_t)on_signal_1][signal];
	return true;
}

long intercept_sigaction(const struct registers *registers)
{
	int signal = (int)registers->rdi;
	const struct kernel_sigaction *action = (const struct kernel_sigaction *)registers->rsi;
	struct kernel_sigaction *old = (struct kernel_sigaction *)registers->rdx, wrapped;
	if (action && signal > 0 && signal < SIGNALS && registers->r10 == sizeof(action->mask) &&
	    (agent->sandboxed || is_readable(action))) {
		wrapped = *action;
		// A child of vfork has its own handlers but shares the banks.
		if (wrapped.handler > (uintptr_t)SIG_IGN &&
		    (agent->retired || agent->sandboxed || !is_borrower()) && wrap(signal, &wrapped))
			action = &wrapped;
	}
	long result = sys(rt_sigaction, signal, action, old, registers->r10);
	if (!failed(result) && old)
		unwrap(signal, old);
	return result;
}

void wrap_handlers(bool wraps)
{
	for (int signal = 1; signal < SIGNALS; signal++) {
		struct kernel_sigaction action = { 0 };
		if (!failed(sys(rt_sigaction, signal, NULL, &action, sizeof(action.mask))) &&
		    (wraps ? wrap(signal, &action) : unwrap(signal, &action)))
			sys(rt_sigaction, signal, &action, NULL, sizeof(action.mask));
	}
}
