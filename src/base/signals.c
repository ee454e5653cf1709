#include "base/signals.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	void *page = (void *)((uintptr_t)info->si_addr & -PAGE);
	if (info->si_code == BUS_ADRERR &&
	    mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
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
