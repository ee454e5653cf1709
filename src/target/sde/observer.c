#include "target/sde/observer.h"

#include <errno.h>

#include "target/sde/counter.h"
#include "target/sde/hash.h"
#include "target/sde/recorder.h"
#include "target/sde/registry.h"
#include "target/sde/value.h"
#include "target/sde/window.h"

static struct event *watched[SDE_MAX_WATCHED];
static _Atomic unsigned watched_count;
static _Atomic bool ready;

struct snapshot {
	uint32_t id; // the event's, which changes if it is registered again
	bool known;
	struct sde_value value;
};

// A call in progress. Recursive calls get none: the outermost covers them.
struct call {
	uintptr_t frame;
	uint32_t slot, weight;
	uint64_t calls;
	unsigned count;
	struct snapshot at_entry[SDE_MAX_WATCHED];
};

enum { MAX_DEPTH = COUNTER_SCRATCH_SIZE / sizeof(struct call), TIME_EVERY = 15 };

static fast_thread_local unsigned depth, visits;

void sde_observer_start(void)
{
	ready = sde_window;
}

void sde_observer_watch(struct event *event)
{
	for (unsigned i = 0; i < watched_count; i++)
		if (watched[i] == event)
			return;
	if (watched_count == SDE_MAX_WATCHED) {
		sde_window->unwatched = true;
		return;
	}
	watched[watched_count] = event;
	watched_count++;
}

static struct snapshot take_snapshot(const struct event *subject)
{
	struct snapshot snapshot = { .id = subject->id };
	struct event *event = sde_event_pin(snapshot.id);
	if (!event)
		return (struct snapshot){ .id = UINT32_MAX };
	if (event->kind == EVENT_RECORDER) {
		snapshot.value.number.bits = event->recorder->count;
		snapshot.known = true;
	} else {
		snapshot.known = sde_value_read(event, READ_AT_PROBE, &snapshot.value) == SDE_OK;
	}
	sde_event_unpin(event);
	return snapshot;
}

static struct sde_change *find_change(uint32_t slot, const struct sde_entry *entry)
{
	enum { MAX_PROBES = 64 };
	if (!entry)
		return NULL;
	uint64_t key = (uint64_t)slot << 32 | (uint64_t)(entry - sde_window->entries + 1);
	for (uint64_t i = 0, start = hash_fold(key); i < MAX_PROBES; i++) {
		struct sde_change *change = &sde_window->changes[(start + i) % SDE_MAX_CHANGES];
		uint64_t found = change->key;
		if (!found && atomic_compare_exchange_strong(&change->key, &found, key)) {
			sde_window->has_changes = true;
			return change;
		}
		if (found == key)
			return change;
	}
	sde_window->lost++;
	return NULL;
}

static void add_real(_Atomic uint64_t *sum, double addend)
{
	union sde_number before = { .bits = *sum }, after;
	do
		after.real = before.real + addend;
	while (!atomic_compare_exchange_weak(sum, &before.bits, after.bits));
}

static void add_change(struct sde_change *change, const struct call *call, struct sde_value before,
		       struct sde_value after, enum sde_type type)
{
	if (before.real || after.real)
		add_real(&change->real,
			 (sde_value_as_real(after) - sde_value_as_real(before)) * call->weight);
	else
		change->integer += sde_number_since(after.number, before.number, type).bits * call->weight;
	change->calls += call->calls;
	if (call->weight != 1)
		change->estimated = true;
}

// `returned` is false for a call that a longjmp or a throw left, at some unknown time.
static void finish(const struct call *call, bool returned)
{
	for (unsigned i = 0, count = watched_count; i < count; i++) {
		struct event *event = watched[i];
		struct snapshot after = returned ? take_snapshot(event) : (struct snapshot){ 0 };
		// An event that the call itself registered started from 0.
		struct snapshot before = { .id = UINT32_MAX };
		if (i < call->count)
			before = call->at_entry[i];
		bool is_new = before.id == UINT32_MAX && !event->last_entry;
		struct sde_change *change =
			find_change(call->slot, event->entry
							?: before.known ? event->last_entry
									: NULL);
		if (change && after.known && (is_new || (before.known && before.id == after.id)))
			add_change(change, call, before.value, after.value, event->type);
		else if (change)
			change->estimated = true;
	}
}

void sde_observer_after_fork(void)
{
	depth = 0;
}

static void enter(struct call *calls, uint32_t slot, uintptr_t frame, uint32_t weight)
{
	while (depth && calls[depth - 1].frame <= frame)
		finish(&calls[--depth], false);
	for (unsigned i = 0; i < depth; i++)
		if (calls[i].slot == slot) {
			calls[i].calls += weight;
			return;
		}
	if (depth == MAX_DEPTH) {
		finish(&(struct call){ .slot = slot }, false);
		return;
	}
	struct call *call = &calls[depth++];
	call->frame = frame;
	call->slot = slot;
	call->calls = call->weight = weight;
	call->count = watched_count;
	for (unsigned i = 0; i < call->count; i++)
		call->at_entry[i] = take_snapshot(watched[i]);
}

static void leave(struct call *calls, uint32_t slot, uintptr_t frame)
{
	while (depth && calls[depth - 1].frame < frame)
		finish(&calls[--depth], false);
	if (depth && calls[depth - 1].frame == frame && calls[depth - 1].slot == slot)
		finish(&calls[--depth], true);
}

void tare_sde_observe_call(enum observed moment, uint32_t slot, uintptr_t frame, uint32_t weight)
{
	if (!ready) // Until libsde is relocated, not even errno can be reached.
		return;
	int saved_errno = errno;
	// The period is odd, so that entries and exits are both timed.
	uint64_t start = watched_count && ++visits % TIME_EVERY == 0 ? sde_now_ns() : 0;
	struct call *calls = sde_counter_scratch();
	if (calls && moment == OBSERVED_ENTRY)
		enter(calls, slot, frame, weight);
	else if (calls)
		leave(calls, slot, frame);
	if (start) {
		sde_window->observer_ns += sde_now_ns() - start;
		sde_window->observer_calls++;
	}
	errno = saved_errno;
}
