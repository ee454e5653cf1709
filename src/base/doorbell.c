#include "base/doorbell.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"

long futex_call(void *word, int operation, uint32_t value, const struct timespec *timeout)
{
	long result = syscall(SYS_futex, word, operation, value, timeout);
	return result < 0 ? -errno : result;
}

static void *listen_for_rings(void *context)
{
	struct doorbell *doorbell = context;
	for (uint32_t heard = 0; !__atomic_load_n(&doorbell->is_closing, __ATOMIC_ACQUIRE);) {
		bell_wait(doorbell->bell, heard, UNTIL_WOKEN);
		heard = bell_rings(doorbell->bell);
		if (!doorbell->on_ring || doorbell->on_ring(doorbell->context))
			eventfd_write(doorbell->wakeup, 1);
	}
	return NULL;
}

struct error *doorbell_open(struct doorbell *doorbell)
{
	doorbell->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	int errnum =
		doorbell->wakeup < 0 ? errno : thread_start(&doorbell->listener, listen_for_rings, doorbell);
	doorbell->is_listening = !errnum;
	return errnum ? error_os(errnum, "start a thread to listen to the program") : NULL;
}

void doorbell_clear(const struct doorbell *doorbell)
{
	eventfd_t rings;
	eventfd_read(doorbell->wakeup, &rings);
}

void doorbell_stop(struct doorbell *doorbell)
{
	if (!doorbell->is_listening)
		return;
	__atomic_store_n(&doorbell->is_closing, true, __ATOMIC_RELEASE);
	doorbell->bell->rings++;
	futex_wake_all(&doorbell->bell->rings); // The program may have overwritten the count of sleepers.
	pthread_join(doorbell->listener, NULL);
	doorbell->is_listening = false;
}

void doorbell_close(struct doorbell *doorbell)
{
	doorbell_stop(doorbell);
	if (doorbell->bell && doorbell->wakeup >= 0)
		close(doorbell->wakeup);
	doorbell->bell = NULL;
}
