#include "target/sde/process.h"

#include <pthread.h>
#include <sde_lib_ti.h>
#include <stdlib.h>
#include <string.h>

#include "target/sde/counter.h"
#include "target/sde/guard.h"
#include "target/sde/observer.h"
#include "target/sde/publish.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/set.h"
#include "target/sde/window.h"

int _sde_be_verbose, _sde_debug;

static void for_each_lock(struct event *event, void (*act)(struct lock *))
{
	if (event->recorder)
		act(&event->recorder->lock);
	if (event->set)
		act(&event->set->lock);
}

static void lock_event(struct event *event)
{
	for_each_lock(event, sde_lock_before_fork);
}

static void unlock_event_in_parent(struct event *event)
{
	for_each_lock(event, sde_lock_after_fork_in_parent);
}

static void unlock_event_in_child(struct event *event)
{
	for_each_lock(event, sde_lock_after_fork_in_child);
}

// With every lock held, the child inherits nothing half done.
static void before_fork(void)
{
	sde_registry_lock();
	sde_event_each(lock_event);
}

static void after_fork_in_parent(void)
{
	sde_event_each(unlock_event_in_parent);
	sde_registry_unlock();
}

static void after_fork_in_child(void)
{
	sde_registry_after_fork();
	sde_counters_after_fork();
	sde_guard_after_fork();
	sde_publish_after_fork();
	sde_observer_after_fork();
	sde_event_each(unlock_event_in_child);
	sde_registry_unlock();
}

static void start(void)
{
	const char *debug = getenv("PAPI_DEBUG");
	_sde_debug = debug && (strstr(debug, "SUBSTRATE") || strstr(debug, "ALL"));
	_sde_be_verbose = getenv("PAPI_VERBOSE") != NULL;
	sde_window_open();
	sde_counters_start();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void sde_process_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start);
}

// Calls are followed from the start, since the one that registers the events may be among them.
__attribute__((constructor)) static void start_if_asked(void)
{
	if (sde_window_is_offered() && sde_window_wants_changes()) {
		sde_process_start();
		sde_observer_start();
	}
}

// A static libpapi cannot use dlsym. It has common symbols with these names, which the linker fills in.
// They are here because every producer links this file.
#define OFFER_TO_STATIC_LIBPAPI(function) __typeof__(function) *function##_ptr = function

OFFER_TO_STATIC_LIBPAPI(sde_ti_name_to_code);
OFFER_TO_STATIC_LIBPAPI(sde_ti_get_num_reg_events);
OFFER_TO_STATIC_LIBPAPI(sde_ti_get_event_name);
OFFER_TO_STATIC_LIBPAPI(sde_ti_get_event_description);
OFFER_TO_STATIC_LIBPAPI(sde_ti_read_counter);
OFFER_TO_STATIC_LIBPAPI(sde_ti_write_counter);
OFFER_TO_STATIC_LIBPAPI(sde_ti_reset_counter);
OFFER_TO_STATIC_LIBPAPI(sde_ti_is_simple_counter);
OFFER_TO_STATIC_LIBPAPI(sde_ti_is_counter_set_to_overflow);
OFFER_TO_STATIC_LIBPAPI(sde_ti_set_counter_overflow);
OFFER_TO_STATIC_LIBPAPI(sde_ti_shutdown);
