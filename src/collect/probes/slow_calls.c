#include "collect/probes/slow_calls.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/monitor.h"
#include "collect/perf/access.h"
#include "collect/probes/thread_sampler.h"
#include "collect/probes/timings.h"

#define SETTLING_S 0.04 // after a call's end, the last of its samples and looks have been taken
#define FORGOTTEN_S 1.0 // after its own end, a thread's block has been read
#define SELDOM_S 0.002  // between samples
#define POLL_S 0.002
#define WAKING_S 8e-6       // of tare's CPU time, for a poll
#define HASTE 3             // as many shares of the budget as another chore gets
#define SAVED_REST_S 2.0    // lets several questions come at once
#define ASKING_GROWTH 0.125 // a standstill grows by this between questions

enum { FEWEST_FOR_MISS = 4 }; // samples of a thread sampler
enum { MOST_FOLLOWED = 32 };  // functions of one thread whose counts are polled

// One function in one thread.
struct called {
	int64_t function;
	uint32_t slot;
	uint64_t address;
	bool is_counted, is_followed, has_untimed;
	struct latency_taken taken;

	uint64_t count;
	double before, since,
		until; // readings: the last with a lower count, and the first and last with this one
	double gaps, squared_gaps; // between those at which it had moved
};

struct pending_call {
	struct slow_call call;
	size_t called;        // for one that was not timed: the index
	double before, after; // and the readings around its span
};

struct caller {
	const struct thread *thread;
	struct thread_history history;
	bool is_sampled_often; // lately
	struct thread_sampler sampler;
	size_t suspect; // the function that it is on for, or was last: its index
	double suspected_since;
	double cleared_since, asked_at;   // the standstills up to the first are outside any call
	const struct thread_block *block; // NULL if it has none, or no longer
	VEC(struct called) called;        // as the account's entries
	VEC(size_t) followed;
	VEC(struct pending_call) pending;
};

// How the calls that were not timed have been looked for.
struct reach {
	double gaps, squared_gaps;
	bool is_partial, is_seldom_sampled;
};

void slow_calls_init(struct slow_calls *slow, struct session *session)
{
	*slow = (struct slow_calls){ session, { session->profile }, .may_ask_from = -INFINITY };
}

static struct caller *need_caller(struct slow_calls *slow, const struct thread *thread)
{
	struct map_entry *entry = map_insert(&slow->callers, thread->tid);
	struct caller *caller = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*caller));
	caller->thread = thread;
	return caller;
}

static void forget_block(struct caller *caller)
{
	vec_each (called, &caller->called)
		free(take(called->taken.buckets));
	thread_sampler_stop(&caller->sampler);
	caller->block = NULL;
	caller->followed.count = 0;
}

static void free_caller(struct caller *caller)
{
	forget_block(caller);
	drop_thread_history(&caller->history);
	vec_free(&caller->called);
	vec_free(&caller->followed);
	vec_free(&caller->pending);
	free(caller);
}

void drop_slow_calls(struct slow_calls *slow)
{
	map_each (entry, &slow->callers)
		free_caller(entry->pointer);
	drop_map(&slow->callers);
	drop_map_and_values(&slow->reaches);
	drop_slowest(&slow->slowest);
	drop_latency(&slow->latency);
}

void slow_calls_add_sample(struct slow_calls *slow, const struct sample *sample,
			   const struct call_stack *stack)
{
	struct session *session = slow->session;
	const struct thread *thread = tasks_find_thread(&session->tasks, sample->tid);
	if (!thread || stack->is_overhead)
		return;
	struct caller *caller = need_caller(slow, thread);
	caller->is_sampled_often = sample->weight < SELDOM_S;
	thread_history_add_sample(&caller->history, sample->time, sample->period,
				  stack_table_row(&session->unwinder.stacks, stack, NULL));
}

// The count has moved by `now`, or never will.
static void end_standstill(struct slow_calls *slow, struct caller *caller, struct called *called, double now)
{
	if (called->until > called->since &&
	    now - called->before > slowest_bar(&slow->slowest, called->function))
		vec_push(&caller->pending,
			 { { { called->function, called->since, called->until }, .thread = caller->thread },
			   called - caller->called.items,
			   called->before,
			   now });
}

// What was seen of the thread so far came before this reading.
static void read_counts(struct slow_calls *slow, struct caller *caller)
{
	double now = caller->followed.count ? session_time(slow->session) : 0;
	vec_each (index, &caller->followed) {
		struct called *called = &caller->called.items[*index];
		uint64_t count = cell_calls(&caller->block->cells[called->slot]);
		if (count != called->count) {
			end_standstill(slow, caller, called, now);
			double gap = now - called->until;
			called->gaps += gap;
			called->squared_gaps += gap * fmax(gap, (slow->may_ask_from - now) / 2);
			called->count = count;
			called->before = called->until;
			called->since = now;
		}
		called->until = now;
	}
}

void slow_calls_add_look(struct slow_calls *slow, const struct look *look)
{
	struct caller *caller = need_caller(slow, look->thread);
	thread_history_add_look(&caller->history, look);
	read_counts(slow, caller);
}

// Of the counts that stand still, the latest to have moved is likeliest to be of a call under way.
static const struct called *find_suspect(const struct caller *caller)
{
	const struct called *suspect = NULL;
	vec_each (index, &caller->followed) {
		const struct called *called = &caller->called.items[*index];
		if (called->until - called->since > POLL_S / 2 &&
		    called->since > (suspect ? suspect->since : caller->cleared_since))
			suspect = called;
	}
	return suspect;
}

// True while it brings samples.
static bool read_sampler(struct slow_calls *slow, struct caller *caller)
{
	struct thread_sampler *sampler = &caller->sampler;
	if (!thread_sampler_is_on(sampler))
		return false;
	const struct called *suspect = &caller->called.items[caller->suspect];
	int before = sampler->samples;
	thread_sampler_read(sampler, slow->session, caller->thread, suspect->function, &caller->history);
	if (suspect->since != caller->suspected_since ||
	    sampler->samples - sampler->hits >= FEWEST_FOR_MISS) {
		thread_sampler_stop(sampler);
		caller->cleared_since = fmax(caller->cleared_since, caller->suspected_since);
	}
	return sampler->samples > before;
}

static void ask(struct slow_calls *slow, struct caller *caller, const struct called *suspect)
{
	struct session *session = slow->session;
	int64_t wait = session_find_wait(session, caller->thread);
	double now = session_time(session);
	if (wait) {
		thread_history_add_stall(&caller->history, now, now - fmax(caller->asked_at, suspect->before),
					 wait);
		if (!stack_row_holds(session->profile, wait, suspect->function))
			caller->cleared_since = suspect->since;
	} else if (!caller->is_sampled_often && !thread_sampler_is_on(&caller->sampler) &&
		   !perf_is_refused()) {
		caller->suspect = suspect - caller->called.items;
		caller->suspected_since = suspect->since;
		thread_sampler_start(&caller->sampler, caller->thread->tid);
	}
	caller->asked_at = now;
	read_counts(slow, caller);
}

static double rest_after(struct session *session, double cpu_s)
{
	return budget_rest_after(&session->budget, cpu_s * monitor_demand(session) / HASTE,
				 session_time(session));
}

// Gives the CPU time that went on more than the counts.
static double poll_caller(struct slow_calls *slow, struct caller *caller)
{
	read_counts(slow, caller);
	const struct called *suspect = find_suspect(caller);
	if (!suspect && !thread_sampler_is_on(&caller->sampler))
		return 0;
	double began = clock_own_cpu(), now = session_time(slow->session);
	if (!read_sampler(slow, caller) && suspect && now >= slow->may_ask_from &&
	    now - caller->asked_at > ASKING_GROWTH * (now - suspect->since))
		ask(slow, caller, suspect);
	return clock_own_cpu() - began;
}

static void poll_counts(void *context)
{
	struct slow_calls *slow = context;
	struct session *session = slow->session;
	if (!session->is_sampled || session->ended_at > 0 || budget_is_spent(&session->budget))
		return;
	double began = clock_own_cpu(), asking_s = 0;
	bool is_wanted = false;
	map_each (entry, &slow->callers) {
		struct caller *caller = entry->pointer;
		is_wanted |= caller->followed.count > 0;
		asking_s += poll_caller(slow, caller);
	}
	slow->may_ask_from = fmax(slow->may_ask_from, session_time(session) - SAVED_REST_S) +
			     rest_after(session, asking_s);
	if (is_wanted)
		slow->poll.due =
			clock_now() +
			fmax(POLL_S, rest_after(session, clock_own_cpu() - began - asking_s + WAKING_S));
}

static int64_t unwind_callers(struct slow_calls *slow, const struct slow_call *call,
			      const struct called *called, const struct slow_place *place,
			      const uint8_t *stack)
{
	struct sample sample = { call->thread->process->pid, call->thread->tid, call->span.end,
				 .has_registers = true,
				 .stack = { place->sp, stack, MIN(place->stack_size, SLOW_STACK_SIZE) } };
	sample.registers.value[DWARF_RIP] = called->address;
	sample.registers.value[DWARF_RSP] = place->sp;
	sample.registers.value[DWARF_RBP] = place->rbp;
	struct stack_frame room[MOST_FRAMES];
	struct call_stack callers = session_walk(slow->session, &sample, room);
	return callers.depth && callers.frames->function == called->function
		       ? stack_table_row(&slow->session->unwinder.stacks, &callers, NULL)
		       : 0;
}

static struct slow_call timed_call(const struct slow_calls *slow, const struct caller *caller,
				   const struct called *called, int64_t ticks, uint64_t end_ticks)
{
	const struct session *session = slow->session;
	const struct tick_clock *clock = &session->follower.ticks;
	double end = fmin(tick_clock_time(clock, end_ticks) - session->origin, session_time(session));
	return (struct slow_call){ { called->function, fmax(end - (double)ticks * clock->seconds_per_tick, 0),
				     end },
				   .thread = caller->thread,
				   .is_timed = true };
}

static void take_place(struct slow_calls *slow, struct caller *caller, struct slow_place place,
		       const uint8_t *stack)
{
	vec_each (called, &caller->called) {
		if (called->slot != place.slot)
			continue;
		struct slow_call call = timed_call(slow, caller, called, place.ticks, place.end_ticks);
		if (call.span.end - call.span.start <= slowest_bar(&slow->slowest, called->function))
			return;
		const struct thread *successor = tasks_find_thread(&slow->session->tasks, place.tid);
		call.thread =
			successor && successor->process == call.thread->process ? successor : call.thread;
		call.callers = unwind_callers(slow, &call, called, &place, stack);
		vec_push(&caller->pending, { call });
	}
}

static bool has_called(const struct caller *caller, uint32_t slot)
{
	vec_each (called, &caller->called)
		if (called->slot == slot)
			return true;
	return false;
}

// A function that the account has yet to hear of is left for the next time.
static void take_places(struct slow_calls *slow, struct caller *caller, struct slow_places *slow_places)
{
	for (size_t i = 0; i < SLOW_PLACES; i++) {
		struct slow_place *place = &slow_places->places[i];
		uint32_t filled = SLOW_FILLED;
		if (place->state != filled || !has_called(caller, place->slot) ||
		    !__atomic_compare_exchange_n(&place->state, &filled, SLOW_CLAIMED, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		take_place(slow, caller, *place, slow_places->stacks[i]);
		__atomic_store_n(&place->state, SLOW_FREE, __ATOMIC_RELEASE);
	}
}

// A call that never ends may be the slowest of all.
static void take_unfinished(struct slow_calls *slow, struct caller *caller, const struct account_copy *copy)
{
	scoped(map_and_values) struct map open = { 0 };
	close_open_calls(caller->block, copy->account->end_ticks, caller->block->end_sp, &open);
	for (size_t i = 0; i < copy->entries.count; i++) {
		const struct called *called = &caller->called.items[i];
		const struct call_tally *closed = map_pointer(&open, called->slot),
					*before = tally_in(caller->block, called->slot);
		if (!closed || !before || !copy->entries.items[i].entry.is_timed)
			continue;
		struct slow_call call = timed_call(slow, caller, called, closed->total - before->total,
						   copy->account->end_ticks);
		call.is_unfinished = true;
		vec_push(&caller->pending, { call });
	}
}

static void note_reach(struct slow_calls *slow, const struct caller *caller, struct called *called)
{
	struct map_entry *entry = map_insert(&slow->reaches, called->function);
	struct reach *reach = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*reach));
	reach->is_partial |= !called->is_counted || !called->is_followed;
	reach->is_seldom_sampled |= !caller->is_sampled_often && called->gaps > 0;
	reach->gaps += called->gaps;
	reach->squared_gaps += called->squared_gaps;
	called->gaps = called->squared_gaps = 0;
}

static void follow(struct slow_calls *slow, struct caller *caller, struct called *called)
{
	called->is_followed = true;
	called->count = cell_calls(&caller->block->cells[called->slot]);
	called->before = called->since = called->until = session_time(slow->session);
	vec_push(&caller->followed, called - caller->called.items);
	if (!slow->poll.context) {
		slow->poll = (struct timer){ 0, poll_counts, slow };
		loop_add_timer(&slow->session->loop, &slow->poll);
	}
	slow->poll.due = slow->poll.due ?: clock_now();
}

static void read_entry(struct slow_calls *slow, struct caller *caller, struct called *called,
		       const struct entry_copy *entry, bool takes_latency)
{
	double tick = slow->session->follower.ticks.seconds_per_tick;
	struct call_tally *tally = (struct call_tally *)tally_in(caller->block, called->slot);
	called->is_counted = entry->is_counted;
	called->has_untimed |=
		!entry->is_counted || entry->entry.counted > (tally ? tally->timed + tally->active + 1 : 1);
	if (called->has_untimed && !called->is_followed && caller->followed.count < MOST_FOLLOWED)
		follow(slow, caller, called);
	if (called->has_untimed)
		note_reach(slow, caller, called);
	if (!tally)
		return;
	int64_t bar = llround(slowest_bar(&slow->slowest, called->function) / tick);
	if (bar > tally->slow_bar)
		tally->slow_bar = bar;
	if (takes_latency)
		latency_take(&slow->latency, called->function, caller->block, tally, tick, &called->taken);
}

void slow_calls_read(struct slow_calls *slow, const struct account_copy *copy, struct thread *thread,
		     bool last)
{
	struct caller *caller = need_caller(slow, thread);
	if (caller->block != copy->account->block) { // An exec brings another.
		forget_block(caller);
		caller->called.count = 0;
		vec_each (pending, &caller->pending)
			pending->called = SIZE_MAX;
	}
	caller->block = copy->account->block;
	double now = session_time(slow->session);
	bool takes_latency = last || latency_is_due(&slow->latency, now);
	for (size_t i = 0; i < copy->entries.count; i++) {
		const struct entry_copy *entry = &copy->entries.items[i];
		if (i == caller->called.count)
			vec_push(&caller->called, { module_function_id(entry->module, entry->symbol),
						    entry->slot, entry->address });
		read_entry(slow, caller, &caller->called.items[i], entry, takes_latency);
	}
	take_places(slow, caller, &copy->account->block->slow);
	if (!last)
		return;
	take_unfinished(slow, caller, copy);
	vec_each (index, &caller->followed)
		end_standstill(slow, caller, &caller->called.items[*index], now);
	forget_block(caller);
}

// The call began between two readings, and ended between the last observation and the first sign of something
// else.
static bool measure(struct slow_calls *slow, const struct caller *caller, struct pending_call *pending)
{
	struct slow_call *call = &pending->call;
	double seen, over;
	if (pending->called >= caller->called.count || !caller->called.items[pending->called].is_counted ||
	    !thread_history_find_end(&caller->history, slow->session->profile, call->span, &seen, &over))
		return false;
	over = fmin(over, pending->after);
	call->low_s = seen - call->span.start;
	call->high_s = over - pending->before;
	call->span.start = (pending->before + call->span.start) / 2;
	call->span.end = (seen + over) / 2;
	return true;
}

// The timed ones come first, since looks may have found the same calls.
static void judge_caller(struct slow_calls *slow, struct caller *caller, double until)
{
	for (int is_timed = 1; is_timed >= 0; is_timed--)
		for (size_t i = caller->pending.count; i--;) {
			struct pending_call pending = caller->pending.items[i];
			if (pending.call.is_timed != is_timed ||
			    (is_timed ? pending.call.span.end : pending.after) > until)
				continue;
			vec_swap_remove(&caller->pending, i);
			const struct caller *own =
				map_pointer(&slow->callers, pending.call.thread->tid) ?: caller;
			if (is_timed || measure(slow, caller, &pending))
				slowest_offer(&slow->slowest, &pending.call, &own->history);
		}
}

void slow_calls_judge(struct slow_calls *slow, bool last)
{
	double now = session_time(slow->session);
	if (latency_is_due(&slow->latency, now))
		latency_close(&slow->latency, now);
	bool has_pending = false;
	map_each (entry, &slow->callers)
		has_pending |= ((struct caller *)entry->pointer)->pending.count > 0;
	if (has_pending)
		session_catch_up(slow->session);
	scoped(vec) pids_t ended = { 0 };
	map_each (entry, &slow->callers) {
		struct caller *caller = entry->pointer;
		const struct thread *thread = caller->thread;
		judge_caller(slow, caller, last ? INFINITY : now - SETTLING_S);
		bool is_over = thread->tid != (pid_t)entry->key ||
			       (thread->ended            ? thread->end_s
				: thread->process->ended ? thread->process->end_s
							 : now) < now - FORGOTTEN_S;
		if (is_over && !caller->block && !caller->pending.count)
			vec_push(&ended, (pid_t)entry->key);
	}
	vec_each (tid, &ended) {
		free_caller(map_pointer(&slow->callers, *tid));
		map_remove(&slow->callers, *tid);
	}
}

// A call is found if it spans two readings, and one more for a thread sampler. A moment is likelier to fall
// in a long gap than in a short one.
void slow_calls_write(struct slow_calls *slow)
{
	struct session *session = slow->session;
	latency_write(&slow->latency, session->profile, session->run, session_time(session));
	map_each (entry, &slow->reaches) {
		const struct reach *reach = entry->pointer;
		profile_write(session->profile, "REPLACE INTO slow_call_reach VALUES (?, ?, ?, ?)",
			      session->run, entry->key,
			      reach->is_partial
				      ? NAN
				      : (2 + reach->is_seldom_sampled) * reach->squared_gaps / reach->gaps,
			      reach->is_seldom_sampled && perf_is_refused());
	}
}
