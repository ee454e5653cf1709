// Starts CUPTI when the CUDA driver starts, and keeps its records flowing.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/cuda/activity.h"
#include "target/cuda/calls.h"
#include "target/cuda/gpus.h"

enum { FLUSH_EVERY_NS = 100 * 1000 * 1000 };

static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static bool exiting;
static pid_t owner;

static void flush(uint32_t flags)
{
	cupti.ActivityFlushAll(flags);
	gpus_describe_the_rest();
}

// CUPTI's own timer hands over only full buffers. A flush does not wait for the device.
static void *flush_regularly(void *unused)
{
	for (bool stop = false; !stop;) {
		nanosleep(&(struct timespec){ .tv_nsec = FLUSH_EVERY_NS }, NULL);
		pthread_mutex_lock(&flushing);
		stop = exiting;
		if (!stop)
			flush(0);
		pthread_mutex_unlock(&flushing);
	}
	return NULL;
}

// cuptiFinalize is left out: it races with threads that are still running.
static void flush_at_exit(void)
{
	if (getpid() != owner)
		return;
	pthread_mutex_lock(&flushing);
	exiting = true;
	flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	pthread_mutex_unlock(&flushing);
}

// The driver has threads of its own, so this one slows nothing. It takes none of the program's signals.
static bool start_flushing(void)
{
	sigset_t all, original;
	pthread_t thread;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original);
	bool started = !pthread_create(&thread, NULL, flush_regularly, NULL);
	pthread_sigmask(SIG_SETMASK, &original, NULL);
	if (started) {
		pthread_setname_np(thread, "tare-cupti");
		pthread_detach(thread);
	}
	return started;
}

static void start(void)
{
	CUpti_SubscriberHandle subscriber = NULL;
	if (!channel_open(API_CUDA))
		return;
	channel_send_bare(RECORD_STARTED);
	// Subscribing comes first, since that is where another tool shows.
	if (!load_cupti() || !succeeded(cupti.Subscribe(&subscriber, calls_observe, NULL), "subscribe"))
		return;
	if (!activity_enable()) {
		cupti.Unsubscribe(subscriber);
		return;
	}
	calls_enable(subscriber);
	owner = getpid();
	if (atexit(flush_at_exit) || !start_flushing())
		channel_notice("CUPTI's buffers cannot be flushed in time, so CUDA work may be missing");
}

// The driver calls this from cuInit. Whatever happens here, CUDA is to start as usual.
EXPORTED int InitializeInjection(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	KEEP_ERRNO;
	pthread_once(&once, start);
	return 1;
}
