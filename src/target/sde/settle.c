#include "target/sde/settle.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/sde/counter.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/set.h"
#include "target/sde/source.h"
#include "target/sde/window.h"

// glibc's support for C++ thread_local
int __cxa_thread_atexit_impl(void (*handler)(void *), void *argument, void *module_handle);
extern void *__dso_handle;

enum { MAX_WATCHED_MODULES = 64 };
static _Atomic uintptr_t watched_modules[MAX_WATCHED_MODULES];
static _Atomic bool exit_began;

static void settle_source(struct event *event, struct sde_entry *entry)
{
	enum sde_entry_state before = entry->state, state;
	if (before > SDE_SETTLED || event->source.unloaded)
		return;
	union sde_number number;
	if (exit_began && event->source.on_stack)
		state = SDE_ON_STACK;
	else
		state = event->kind == EVENT_CALLBACK ? sde_call_back(event, &number)
						      : sde_peek_variable(event, &number);
	if (state == SDE_SETTLED)
		entry->reading = number.bits;
	if (before != SDE_SETTLED)
		entry->state = state;
}

// Created counters are left out: tare has them already, and other threads may still be counting.
static void settle_value(struct event *event)
{
	struct sde_entry *entry = event->entry;
	enum event_kind kind = event->kind;
	if (!entry || !event->wanted)
		return;
	if (kind == EVENT_VARIABLE || kind == EVENT_CALLBACK)
		settle_source(event, entry);
	else if (kind == EVENT_RECORDER)
		sde_recorder_settle(event->recorder);
	else if (kind == EVENT_SET)
		sde_set_settle(event->set);
}

void sde_settle(struct event *event)
{
	struct sde_entry *entry = event->entry;
	if (!entry || !sde_window_is_ours())
		return;
	int saved_errno = errno;
	uint64_t start = sde_now_ns();
	settle_value(event);
	if (event->kind == EVENT_COUNTER)
		entry->reading = (uint64_t)sde_counter_total(event);
	if (event->kind != EVENT_VARIABLE && event->kind != EVENT_CALLBACK)
		entry->state = SDE_SETTLED;
	else if (entry->state == SDE_LIVE)
		entry->state = SDE_UNREADABLE; // Nobody wanted it; its address means nothing from now on.
	sde_window_charge(start);
	errno = saved_errno;
}

// Takes no lock on the registry: exit may be called from anywhere.
static void settle_each(void (*settle)(struct event *, uintptr_t), uintptr_t argument)
{
	if (!sde_event_id_count() || !sde_window_is_ours())
		return;
	int saved_errno = errno;
	uint64_t start = sde_now_ns();
	for (uint32_t id = 0; id < sde_event_id_count(); id++) {
		struct event *event = sde_event_pin(id);
		if (event) {
			settle(event, argument);
			sde_event_unpin(event);
		}
	}
	sde_window_charge(start);
	errno = saved_errno;
}

static void settle_if_in_module(struct event *event, uintptr_t module_start)
{
	enum event_kind kind = event->kind;
	if (kind == EVENT_RECORDER && event->recorder->module.start == module_start)
		settle_value(event);
	if ((kind == EVENT_VARIABLE || kind == EVENT_CALLBACK) &&
	    event->source.module.start == module_start) {
		settle_value(event);
		event->source.unloaded = true;
	}
}

static void on_unload(void *module_start)
{
	for (unsigned i = 0; i < MAX_WATCHED_MODULES && !exit_began; i++) {
		uintptr_t expected = (uintptr_t)module_start;
		if (atomic_compare_exchange_strong(&watched_modules[i], &expected, 0))
			settle_each(settle_if_in_module, (uintptr_t)module_start);
	}
}

static void settle_before_destructors(struct event *event, uintptr_t unused)
{
	(void)unused;
	settle_value(event);
}

// Callbacks and the heap are read here, before destructors take the producer apart.
static void on_exit_start(void *unused)
{
	(void)unused;
	if (!atomic_exchange(&exit_began, true))
		settle_each(settle_before_destructors, 0);
}

static void on_exit_from_another_thread(void)
{
	on_exit_start(NULL);
}

// What destructors cannot invalidate is read again, as they may have changed it.
static void settle_after_destructors(struct event *event, uintptr_t unused)
{
	(void)unused;
	enum event_kind kind = event->kind;
	if (kind != EVENT_CALLBACK && (kind != EVENT_VARIABLE || event->source.module.inside))
		settle_value(event);
}

// Producers depend on libsde, so their destructors have run. The priority does the same in an archive.
__attribute__((destructor(101))) static void on_exit_end(void)
{
	exit_began = true;
	settle_each(settle_after_destructors, 0);
}

// exit runs its thread's thread_local destructors before any other handler.
__attribute__((constructor)) static void watch_main_thread(void)
{
	if (sde_window_is_offered() && syscall(SYS_gettid) == getpid())
		__cxa_thread_atexit_impl(on_exit_start, NULL, &__dso_handle);
}

static void watch_module(const struct module *module)
{
	if (!module->inside || module->is_program)
		return;
	for (unsigned i = 0; i < MAX_WATCHED_MODULES; i++)
		if (watched_modules[i] == module->start)
			return;
	for (unsigned i = 0; i < MAX_WATCHED_MODULES; i++) {
		uintptr_t none = 0;
		if (atomic_compare_exchange_strong(&watched_modules[i], &none, module->start)) {
			sde_module_on_unload(module, on_unload);
			return;
		}
	}
}

static bool is_on_own_stack(const void *address)
{
	pthread_attr_t attributes;
	void *low;
	size_t size;
	if ((uintptr_t)address < (uintptr_t)__builtin_frame_address(0) ||
	    pthread_getattr_np(pthread_self(), &attributes))
		return false;
	bool inside = !pthread_attr_getstack(&attributes, &low, &size) &&
		      (uintptr_t)address - (uintptr_t)low < size;
	pthread_attr_destroy(&attributes);
	return inside;
}

void sde_settle_prepare(struct source *source)
{
	static _Atomic bool has_exit_handler;
	if (!sde_window || sde_session->listing)
		return;
	int saved_errno = errno;
	watch_module(&source->module);
	if (!atomic_exchange(&has_exit_handler, true))
		(void)atexit(on_exit_from_another_thread);
	source->on_stack = is_on_own_stack(source->address);
	errno = saved_errno;
}
