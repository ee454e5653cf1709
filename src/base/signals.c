#include "base/signals.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

static int queue_fd = -1;
static sigset_t original_mask;
static bool was_asked_to_end;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	void *page = (void *)((uintptr_t)info->si_addr & -PAGE_SIZE);
	if (info->si_code == BUS_ADRERR &&
	    mmap(page, PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
		return;
	// It cannot be blocked, so one that was sent joins the queue inside another.
	if (info->si_code <= SI_USER && queue_fd >= 0 &&
	    !sigqueue(getpid(), SIGRTMAX, (union sigval){ .sival_int = SIGBUS }))
		return;
	signal(SIGBUS, SIG_DFL);
	raise(SIGBUS);
}

void signals_survive_truncation(void)
{
	struct sigaction inherited,
		action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESTART };
	// The program must inherit what tare did, and a handler becomes the default at an exec.
	if (!sigaction(SIGBUS, NULL, &inherited) && inherited.sa_handler != SIG_IGN)
		sigaction(SIGBUS, &action, NULL);
}

bool signal_asks_to_end(int number)
{
	return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

bool signal_asks_to_stop(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

struct error *signals_take(int *queue)
{
	if (queue_fd < 0) {
		sigset_t all;
		sigfillset(&all);
		queue_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
		if (queue_fd < 0)
			return error_os(errno, "watch for signals");
		sigdelset(&all, SIGBUS);
		sigprocmask(SIG_BLOCK, &all, &original_mask);
		signals_take_stops(false);
	}
	for (struct signalfd_siginfo stale; signals_next(&stale);) {
	}
	*queue = queue_fd;
	return NULL;
}

void signals_take_stops(bool takes)
{
	sigset_t stops;
	sigemptyset(&stops);
	for (int number = 1; number < NSIG; number++)
		if (signal_asks_to_stop(number))
			sigaddset(&stops, number);
	sigprocmask(takes ? SIG_BLOCK : SIG_UNBLOCK, &stops, NULL);
}

bool signals_next(struct signalfd_siginfo *info)
{
	while (read(queue_fd, info, sizeof(*info)) == sizeof(*info)) {
		bool is_from_tare = info->ssi_pid == (uint32_t)getpid();
		if (is_from_tare && info->ssi_code == SI_QUEUE)
			*info = (struct signalfd_siginfo){ .ssi_signo = info->ssi_int, .ssi_code = SI_USER };
		else if (is_from_tare || (info->ssi_signo == SIGXCPU && info->ssi_code == SI_KERNEL))
			continue;
		was_asked_to_end |= signal_asks_to_end((int)info->ssi_signo);
		return true;
	}
	return false;
}

const sigset_t *signals_original_mask(void)
{
	return &original_mask;
}

bool signals_asked_to_end(void)
{
	sigset_t waiting;
	sigpending(&waiting);
	for (int number = 1; number < NSIG; number++)
		if (signal_asks_to_end(number) && sigismember(&waiting, number))
			return true;
	return was_asked_to_end;
}
