// Starts CUPTI when the CUDA driver starts, and keeps its records flowing.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/cuda/activity.h"
#include "target/cuda/buffers.h"
#include "target/cuda/calls.h"
#include "target/cuda/gpus.h"
#include "target/cuda/sharing.h"
#include "target/device/rebind.h"

enum { FLUSH_EVERY_NS = 100 * 1000 * 1000, LONGEST_EXIT_MS = 1000 };

static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static CUpti_SubscriberHandle subscriber;
static atomic_bool is_tracing;
static sem_t leaving;
static pid_t owner;

// It does not wait for the device. The caller holds `flushing`.
static void flush(bool is_last)
{
	if (!is_tracing)
		return;
	cupti.ActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
	gpus_describe_the_rest();
	if (is_last)
		buffers_finish();
	is_tracing = !is_last;
}

static void lock_and_flush(bool is_last)
{
	pthread_mutex_lock(&flushing);
	flush(is_last);
	pthread_mutex_unlock(&flushing);
}

// CUPTI's own timer hands over only full buffers.
static void *flush_regularly(void *unused)
{
	while (is_tracing) {
		struct timespec due;
		clock_gettime(CLOCK_REALTIME, &due);
		long ns = due.tv_nsec + FLUSH_EVERY_NS;
		due = (struct timespec){ due.tv_sec + ns / 1000000000, ns % 1000000000 };
		lock_and_flush(!sem_timedwait(&leaving, &due));
	}
	return NULL;
}

// cuptiFinalize is left out: it races with threads that are still running.
static void flush_at_exit(void)
{
	if (getpid() == owner)
		lock_and_flush(true);
}

// A signal handler may have interrupted the driver, so the flush is left to the other thread.
static void flush_from_anywhere(void)
{
	if (getpid() != owner)
		return;
	sem_post(&leaving);
	for (int ms = 0; is_tracing && ms < LONGEST_EXIT_MS; ms++)
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static void flush_and_exit(int status)
{
	flush_from_anywhere();
	_exit(status);
}

// Python's worker processes end that way.
static void rebind_exit(void *unused, const char *name, void *slot)
{
	if (name[0] == '_' && (!strcmp(name, "_exit") || !strcmp(name, "_Exit")))
		overwrite(slot, flush_and_exit);
}

static void let_go(void)
{
	KEEP_ERRNO;
	if (getpid() != owner)
		return;
	pthread_mutex_lock(&flushing);
	if (is_tracing) {
		activity_disable();
		flush(true);
		activity_restore_clock();
		cupti.Unsubscribe(subscriber);
		channel_notice(
			"the program began to use CUPTI itself, so its CUDA work from then on is missing");
	}
	pthread_mutex_unlock(&flushing);
}

// The driver has threads of its own, so this one slows nothing. It takes none of the program's signals.
static bool start_flushing(void)
{
	sigset_t all, original;
	pthread_t thread;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original);
	bool started = !sem_init(&leaving, 0, 0) && !pthread_create(&thread, NULL, flush_regularly, NULL);
	pthread_sigmask(SIG_SETMASK, &original, NULL);
	if (started) {
		pthread_setname_np(thread, "tare-cupti");
		pthread_detach(thread);
	}
	return started;
}

// Subscribing comes first, since that is where another tool shows.
static bool start_tracing(void *library)
{
	if (!succeeded(cupti.Subscribe(&subscriber, calls_observe, NULL), "subscribe"))
		return false;
	if (!sharing_watch(library, let_go))
		channel_notice(NOT_RECORDED "CUPTI could not have been given back if the program wanted it");
	else if (activity_enable())
		return true;
	cupti.Unsubscribe(subscriber);
	return false;
}

static void start(void)
{
	if (!channel_open(API_CUDA))
		return;
	channel_send_bare(RECORD_STARTED);
	void *library = load_cupti();
	if (!library || !start_tracing(library))
		return;
	calls_enable(subscriber);
	is_tracing = true;
	owner = getpid();
	if (atexit(flush_at_exit) || at_quick_exit(flush_from_anywhere) || !start_flushing())
		channel_notice("CUPTI's buffers cannot be flushed in time, so CUDA work may be missing");
	else
		imports_each(rebind_exit, NULL);
}

// The driver calls this from cuInit. Whatever happens here, CUDA is to start as usual.
EXPORTED int InitializeInjection(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	KEEP_ERRNO;
	pthread_once(&once, start);
	return 1;
}
