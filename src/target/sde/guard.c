#include "target/sde/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "target/sde/lock.h"

// The watchdog borrows SIGBUS, which is caught anyway, so that no other signal changes its meaning.
static const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
enum { SIGNAL_COUNT = sizeof(signals) / sizeof(*signals), WATCHDOG_SIGNAL = SIGBUS, MAX_TIME_OUTS = 3 };

static _Atomic uintptr_t caller;
static struct sigaction programs_actions[SIGNAL_COUNT];
static sigjmp_buf escape;
static volatile sig_atomic_t calling;
static unsigned time_outs;

static void pass_to_program(int signal, siginfo_t *info, void *context)
{
	const struct sigaction *action = programs_actions;
	while (signals[action - programs_actions] != signal)
		action++;
	if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
		sigaction(signal, action, NULL);
		(void)raise(signal);
	} else if (action->sa_flags & SA_SIGINFO) {
		action->sa_sigaction(signal, info, context);
	} else {
		action->sa_handler(signal);
	}
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	bool is_watchdog = info->si_code == SI_TIMER && info->si_value.sival_ptr == &escape;
	if (caller == this_thread() && calling && info->si_code != SI_USER)
		siglongjmp(escape, is_watchdog ? SDE_TIMED_OUT : SDE_FAULTED);
	if (!is_watchdog)
		pass_to_program(signal, info, context);
}

static void catch_signals(sigset_t *old_mask)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };
	sigset_t caught;
	sigemptyset(&caught);
	for (unsigned i = 0; i < SIGNAL_COUNT; i++) {
		// Two calls: another thread may fault as soon as the handler is in place.
		sigaction(signals[i], NULL, &programs_actions[i]);
		sigaction(signals[i], &action, NULL);
		sigaddset(&caught, signals[i]);
	}
	pthread_sigmask(SIG_UNBLOCK, &caught, old_mask);
}

static void release_signals(void)
{
	for (unsigned i = 0; i < SIGNAL_COUNT; i++) {
		struct sigaction replaced;
		sigaction(signals[i], &programs_actions[i], &replaced);
		if (replaced.sa_sigaction != on_signal) // The program set a new one meanwhile.
			sigaction(signals[i], &replaced, NULL);
	}
}

// Raw system calls, since older glibc has timers in librt. Returns -1 if there is no timer to be had.
static int start_watchdog(uint64_t patience_ns)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = WATCHDOG_SIGNAL,
		.sigev_value.sival_ptr = &escape,
		._sigev_un._tid = (pid_t)syscall(SYS_gettid),
	};
	int timer;
	if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer))
		return -1;
	struct itimerspec when = { .it_value = { (time_t)(patience_ns / 1000000000),
						 (long)(patience_ns % 1000000000) } };
	syscall(SYS_timer_settime, timer, 0, &when, NULL);
	return timer;
}

static enum sde_entry_state try_call(void (*function)(void *), void *argument)
{
	switch (sigsetjmp(escape, 0)) {
	case 0:
		calling = true;
		function(argument);
		return SDE_SETTLED;
	case SDE_TIMED_OUT:
		time_outs++;
		return SDE_TIMED_OUT;
	default:
		return SDE_FAULTED;
	}
}

static enum sde_entry_state call_guarded(void (*function)(void *), void *argument, uint64_t patience_ns)
{
	sigset_t old_mask;
	catch_signals(&old_mask);
	int timer = start_watchdog(patience_ns);
	enum sde_entry_state outcome = try_call(function, argument);
	calling = false;
	if (timer >= 0)
		syscall(SYS_timer_delete, timer);
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	release_signals();
	return outcome;
}

enum sde_entry_state sde_guard_call(void (*function)(void *), void *argument, uint64_t patience_ns)
{
	uintptr_t self = this_thread(), nobody = 0;
	if (caller == self) // A callback is unregistering events or exiting: start no more.
		return SDE_UNREADABLE;
	for (unsigned attempts = 0; !atomic_compare_exchange_weak(&caller, &nobody, self); nobody = 0)
		sde_back_off(&attempts);
	enum sde_entry_state outcome =
		time_outs < MAX_TIME_OUTS ? call_guarded(function, argument, patience_ns) : SDE_TIMED_OUT;
	caller = 0;
	return outcome;
}

void sde_guard_after_fork(void)
{
	if (caller && caller != this_thread()) {
		struct sigaction current;
		sigaction(signals[0], NULL, &current);
		if (current.sa_sigaction == on_signal)
			release_signals();
		calling = false;
		caller = 0;
	}
}
