#include "base/doorbell.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"

void futex_wait(uint32_t *word, uint32_t value)
{
	syscall(SYS_futex, word, FUTEX_WAIT, value, NULL);
}

void futex_wake_all(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

void futex_count_and_wake(uint32_t *word)
{
	__atomic_add_fetch(word, 1, __ATOMIC_SEQ_CST);
	futex_wake_all(word);
}

static void *listen_for_rings(void *context)
{
	struct doorbell *doorbell = context;
	if (doorbell->on_start)
		doorbell->on_start(doorbell->context);
	for (uint32_t heard = 0; !__atomic_load_n(&doorbell->is_closing, __ATOMIC_ACQUIRE);) {
		futex_wait(doorbell->word, heard);
		heard = __atomic_load_n(doorbell->word, __ATOMIC_ACQUIRE);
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
	futex_count_and_wake(doorbell->word);
	pthread_join(doorbell->listener, NULL);
	doorbell->is_listening = false;
}

void doorbell_close(struct doorbell *doorbell)
{
	doorbell_stop(doorbell);
	if (doorbell->word && doorbell->wakeup >= 0)
		close(doorbell->wakeup);
	doorbell->word = NULL;
}
