#include "target/timer/signal_claim.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

static struct sigaction programs_action;
static bool claimed;

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
	static __typeof__(sigaction) *real;
	if (!real)
		real = (__typeof__(real))dlsym(RTLD_NEXT, "sigaction");
	return real(number, action, previous);
}

static sighandler_t real_signal(int number, sighandler_t handler)
{
	static __typeof__(signal) *real;
	if (!real)
		real = (__typeof__(real))dlsym(RTLD_NEXT, "signal");
	return real(number, handler);
}

void signal_claim(signal_handler *handler)
{
	real_signal(SIGKILL, SIG_DFL); // It fails, but finds the function while dlsym() is safe to call.
	struct sigaction action = { .sa_sigaction = handler,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
	// A handler of the program's must not start on top of this one: it could jump away, or need more
	// stack.
	sigfillset(&action.sa_mask);
	claimed = !real_sigaction(TIMER_SIGNAL, &action, &programs_action);
}

void signal_pass_on(siginfo_t *info, void *context)
{
	struct sigaction action = programs_action;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
		return;
	if (action.sa_flags & SA_RESETHAND)
		programs_action.sa_handler = SIG_DFL;
	sigset_t mask = action.sa_mask;
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&((ucontext_t *)context)->uc_sigmask, number) == 1)
			sigaddset(&mask, number);
	if (!(action.sa_flags & SA_NODEFER))
		sigaddset(&mask, TIMER_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(TIMER_SIGNAL, info, context);
	else
		action.sa_handler(TIMER_SIGNAL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
	if (number != TIMER_SIGNAL || !claimed)
		return real_sigaction(number, action, previous);
	struct sigaction before = programs_action;
	if (action)
		programs_action = *action;
	if (previous)
		*previous = before;
	return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
	if (number != TIMER_SIGNAL || !claimed)
		return real_signal(number, handler);
	sighandler_t before = programs_action.sa_handler;
	programs_action = (struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART };
	return before;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
