// A fault in an instruction that a probe has moved must show the program's handler the original address.
//
// Other signals keep the real address, which is always safe to resume at, however late.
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

static __attribute__((noinline)) void handle_at_original(int signal, siginfo_t *info, ucontext_t *context,
							 const struct agent_module *module)
{
	uint64_t *pc = (uint64_t *)&context->uc_mcontext.gregs[REG_RIP], moved = *pc;
	const struct code_map_entry *entry = code_map_find((const struct code_map_entry *)module->map,
							   module->map_count, moved - module->area);
	uint64_t original = module->text + entry->original;
	*pc = original;
	if ((uintptr_t)info->si_addr == moved)
		info->si_addr = (void *)original;
	((handler_t *)agent->fault_handlers[signal])(signal, info, context);
	*pc = *pc == original ? moved : resume_address(module, entry, *pc);
}

// Both calls are jumps, so that a backtrace from the handler shows nothing of this.
static void on_fault(int signal, siginfo_t *info, ucontext_t *context)
{
	// If the program found this function by a way that tare does not see, it may call it with any
	// arguments.
	bool from_kernel = (char *)context == (char *)__builtin_frame_address(0) + 16;
	const struct agent_module *module =
		from_kernel ? module_with_trampoline(context->uc_mcontext.gregs[REG_RIP]) : NULL;
	if (module)
		handle_at_original(signal, info, context, module);
	else
		((handler_t *)agent->fault_handlers[signal])(signal, info, context);
}

static bool is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

static bool wrap(int signal, struct kernel_sigaction *action)
{
	if (action->handler <= (uintptr_t)SIG_IGN || action->handler == (uintptr_t)on_fault)
		return false;
	agent->fault_handlers[signal] = action->handler;
	action->handler = (uintptr_t)on_fault;
	return true;
}

long intercept_sigaction(const struct registers *registers)
{
	int signal = (int)registers->rdi;
	const struct kernel_sigaction *action = (const struct kernel_sigaction *)registers->rsi;
	struct kernel_sigaction *old = (struct kernel_sigaction *)registers->rdx, wrapped;
	if (!is_fault(signal))
		return sys(rt_sigaction, signal, action, old, registers->r10);
	uint64_t previous = agent->fault_handlers[signal];
	// A child of vfork has its own handlers but shares this table.
	bool is_owner = agent->retired || agent->sandboxed || sys(getpid) == agent->pid;
	if (action && is_owner && (agent->sandboxed || is_readable(action))) {
		wrapped = *action;
		wrap(signal, &wrapped);
		action = &wrapped;
	}
	long result = sys(rt_sigaction, signal, action, old, registers->r10);
	if (!failed(result) && old && old->handler == (uintptr_t)on_fault)
		old->handler = previous;
	return result;
}

static bool unwrap(int signal, struct kernel_sigaction *action)
{
	if (action->handler != (uintptr_t)on_fault)
		return false;
	action->handler = agent->fault_handlers[signal];
	return true;
}

void wrap_fault_handlers(bool wraps)
{
	for (int signal = 1; signal < 32; signal++) {
		struct kernel_sigaction action = { 0 };
		if (is_fault(signal) &&
		    !failed(sys(rt_sigaction, signal, NULL, &action, sizeof(action.mask))) &&
		    (wraps ? wrap(signal, &action) : unwrap(signal, &action)))
			sys(rt_sigaction, signal, &action, NULL, sizeof(action.mask));
	}
}
