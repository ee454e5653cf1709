// Allocations, as a source:
//
//   filters --> the agent --> channel --> heaps --> ledger --> profile
//                   ^                       |
//                   +------ the grant ------+
#include <math.h>

#include "base/log.h"
#include "base/thread.h"
#include "collect/heap/filters.h"
#include "collect/heap/heaps.h"
#include "follow/allocators.h"
#include "follow/locate.h"
#include "unwind/sample.h"

#define TICK_S 0.01
#define BURST_S 0.005         // of sampling that may come at once
#define SHARE 0.5             // of the budget, at most
#define LEAST_SHARE 0.4       // and at least, whatever the filters cost: nothing can thin those
#define DEAREST_STACK_S 40e-6 // of tare's time: more is spent on first reading a module
// What the filters add to an allocation and its free, from bench/heap.py.
#define FILTERS_S ((struct range){ 2e-9, 1e-9, 4.5e-9 })

enum { LEAST_SPACES = 32 };

struct heap_source {
	struct session *session;
	struct interceptor interceptor;
	struct channel channel;
	struct heaps heaps;
	struct timer tick;
	double ticked_at, own_s;
	uint64_t booked_ticks;
	double booked_s, sampled_s, samples; // the last two within the filters and the handler
	bool has_allocator;                  // a planning thread sets it
};

static bool concerns(void *context, struct image *image)
{
	return may_hold_allocator(image);
}

static void choose(void *context, struct image *image, intercepts_t *intercepts)
{
	scoped(vec) allocator_entries_t entries = allocator_entries(image);
	vec_each (entry, &entries)
		vec_push(intercepts, heap_intercept(entry->function, entry->call));
	if (entries.count)
		__atomic_store_n(&((struct heap_source *)context)->has_allocator, true, __ATOMIC_RELAXED);
}

static void met(void *context, struct space *space, struct image *image)
{
	if (image_is_python(image))
		space_tell(space, holds_samples, 1);
}

static void lost(void *context, uint32_t space, struct image *image, const struct intercept *intercept,
		 const char *reason)
{
	struct heap_source *source = context;
	enum allocator_action action = ((union allocator_call){ .bits = intercept->detail }).action;
	bool releases = action != ALLOCATES && action != MAPS;
	if (releases)
		map_insert(&source->heaps.blind_spaces, space);
	follower_notice(&source->session->follower, "--heap misses %s in %s: %s",
			releases ? "frees, and so cannot say what is held," : "allocations", image->name,
			reason);
}

static struct error *open_heap(struct session *session, void **state)
{
	if (!session->options->heap)
		return NULL;
	struct heap_source *source = *state = ecalloc(1, sizeof(*source));
	source->session = session;
	source->interceptor = (struct interceptor){ source, true, concerns, choose, lost, met };
	source->heaps = (struct heaps){ session, &source->channel, { session->profile, session->run } };
	struct follower *follower = &session->follower;
	vec_push(&follower->interceptors, &source->interceptor);
	follower->heap_mode = budget_is_limited(&session->budget) ? HEAP_SAMPLED : HEAP_EXACT;
	follower->least_spaces = LEAST_SPACES;
	return NULL;
}

static void drain(struct heap_source *source)
{
	if (!source->channel.shared)
		return;
	double began = clock_own_cpu();
	source->heaps.stacks = 0;
	heaps_read(&source->heaps);
	source->own_s += fmin(clock_own_cpu() - began, (double)source->heaps.stacks * DEAREST_STACK_S);
}

// A new program's first samples must not meet the last one's mappings.
static void on_wakeup(void *state)
{
	struct heap_source *source = state;
	doorbell_clear(&source->channel.doorbell);
	session_drain_events(source->session);
	drain(source);
}

// The program may have written anything to the channel.
static void book(struct heap_source *source, double span)
{
	struct session *session = source->session;
	uint64_t ticks =
		__atomic_load_n(&source->channel.shared->lost_ticks, __ATOMIC_RELAXED) - source->booked_ticks;
	source->booked_ticks += ticks;
	double most = (span + session_time(session)) * session->follower.cores;
	double handled = fmin((double)ticks * source->heaps.ticks.seconds_per_tick, most);
	double calls = fmin(source->heaps.calls, most / FILTERS_S.likely);
	source->heaps.calls = 0;
	struct range filtered = { calls * FILTERS_S.likely, calls * FILTERS_S.low, calls * FILTERS_S.high };
	// The gate and the calls that the handler lets pass are not timed.
	struct range cost = range_sum((struct range){ handled, handled, 1.5 * handled }, filtered);
	// Nor are the filters' cache misses, which in a large heap cost far more than their instructions.
	double seen_s = source->sampled_s * (1 - 1 / sqrt(fmax(source->samples, 1)));
	double missed = fmax(seen_s - source->booked_s - cost.likely, 0);
	cost = range_sum(cost, (struct range){ missed, missed / 2, 2 * missed });
	source->booked_s += cost.likely;
	budget_charge_threads(&session->budget, COST_HEAP, cost, 1);
}

static void sampled(void *state, const struct sample *sample, const struct call_stack *stack)
{
	struct heap_source *source = state;
	if (!stack->is_overhead || sample->use == FOR_STACKS)
		return;
	struct follower *follower = &source->session->follower;
	LOCKED(&follower->lock);
	const struct space *space = follower_space_at(follower, sample->pid, sample->time);
	if (space && space_is_intercepting(space, sample->registers.value[DWARF_RIP])) {
		source->sampled_s += sample->weight;
		source->samples++;
	}
}

// The agents thin their samples as far as they have spent more than this.
static void grant(struct heap_source *source, double span)
{
	struct budget *budget = &source->session->budget;
	struct heap_channel *shared = source->channel.shared;
	struct concurrency concurrency = budget_balance(budget).concurrency;
	double rate = SHARE * budget_allowance(budget, session_time(source->session));
	if (!isfinite(budget->cap))
		rate = fmax(rate, LEAST_SHARE * budget->share);
	double tick = source->heaps.ticks.seconds_per_tick;
	uint64_t spent = __atomic_load_n(&shared->spent_ticks, __ATOMIC_RELAXED);
	double credit = (double)(int64_t)(shared->granted_ticks - spent) * tick +
			rate * span * (concurrency.is_coupled ? 1 : concurrency.busy) -
			source->own_s * concurrency.saturation;
	LOG("heap",
	    "%.2f ms of credit; %.2f ms spent in all; %.2f ms of own CPU time, at a saturation of %.2f",
	    1e3 * credit, 1e3 * (double)spent * tick, 1e3 * source->own_s, concurrency.saturation);
	source->own_s = 0;
	credit = fmax(fmin(credit, fmin(BURST_S, budget->cap / 20)) / tick,
		      -(double)MOST_PRESSURE * OVERDRAFT_A_STEP);
	__atomic_store_n(&shared->granted_ticks, spent + (int64_t)credit, __ATOMIC_RELAXED);
}

static void tick(void *state)
{
	struct heap_source *source = state;
	on_wakeup(source);
	double now = session_time(source->session);
	book(source, now - source->ticked_at);
	grant(source, now - source->ticked_at);
	source->ticked_at = now;
	source->tick.due = clock_now() + TICK_S;
}

static void start(struct heap_source *source)
{
	struct session *session = source->session;
	struct heap_channel *shared =
		session->follower.is_working ? session->follower.host.heap_channel : NULL;
	scoped(error) struct error *error =
		shared ? channel_open(&source->channel, shared, &session->follower)
		       : error_new("tare's agent is not in the program");
	if (error) {
		session_notice(session, "no heap profile: %s", error_message(error));
		return;
	}
	if (session->options->pid || session->options->delay > 0)
		session_notice(session, "blocks that were allocated before the recording began are unknown, "
					"and in no figure of the heap");
	profile_write(session->profile, "INSERT INTO heap_run VALUES (?, ?, ?)", session->run,
		      session->follower.heap_mode == HEAP_EXACT,
		      session->options->pid || session->options->delay > 0);
	heaps_read(&source->heaps);
	grant(source, 1);
	source->tick = (struct timer){ clock_now() + TICK_S, tick, source };
	loop_add_timer(&session->loop, &source->tick);
	loop_watch(&session->loop, source->channel.doorbell.wakeup, on_wakeup, source);
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	struct heap_source *source = state;
	if (event == PROCESS_STARTED && thread->process == source->session->root && !source->channel.shared)
		start(source);
	if (event == PROCESS_ENDED && source->channel.shared)
		channel_find_orphans(&source->channel);
	if (event == PROCESS_LEAVING || event == MODULE_LEAVING || event == PROCESS_ENDED)
		drain(source);
	if (event == PROCESS_LEAVING)
		heaps_note_leaving(&source->heaps, thread->process);
	else if (event == PROCESS_ENDED)
		heaps_end_process(&source->heaps, thread->process);
}

static void tell_of_gaps(struct heap_source *source)
{
	struct session *session = source->session;
	if (!__atomic_load_n(&source->has_allocator, __ATOMIC_RELAXED))
		session_notice(
			session,
			"--heap found no allocator: the program has no malloc, or is static and stripped");
	if (source->channel.shared->is_abandoned)
		session_notice(session, "--heap gave up when tare had kept the program waiting for long");
	if (follower_has_unfollowed(&session->follower))
		session_notice(
			session,
			"the budget had no room to follow some processes from their start: their heaps "
			"are missing, or lack the earlier blocks; --budget none follows all");
}

static void flush(void *state, bool last)
{
	struct heap_source *source = state;
	if (!source->channel.shared)
		return;
	heaps_write(&source->heaps);
	if (!last)
		return;
	book(source, TICK_S);
	holders_write_lines(&source->heaps.holders);
	tell_of_gaps(source);
}

static int64_t find_allocator(void *state, const struct process *process, uint64_t address)
{
	return heaps_find_allocator(&((struct heap_source *)state)->heaps, process, address);
}

static void close_heap(void *state)
{
	struct heap_source *source = state;
	channel_close(&source->channel);
	drop_heaps(&source->heaps);
	free(source);
}

const struct source heap_source = {
	.name = "heap",
	.open = open_heap,
	.task_event = on_task_event,
	.sampled = sampled,
	.find_allocator = find_allocator,
	.flush = flush,
	.close = close_heap,
};
