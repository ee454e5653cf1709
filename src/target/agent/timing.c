// Chooses the calls to time, and times them.
//
// Open calls are frames in the thread's block, known by their stack pointers. The program's control flow
// never depends on them: a frame that is lost costs one timing.
#include "target/agent/agent.h"
#include "target/agent/slow_calls.h"
#include "wire/observer.h"

typedef THREAD_LOCAL struct thread_block block_t;
typedef THREAD_LOCAL struct call_tally tally_t;
typedef THREAD_LOCAL struct frame frame_t;

#define INLINE inline __attribute__((always_inline))
#define COLD __attribute__((noinline, cold))

enum {
	SAME_STACK_BYTES = 64 << 10, // frames this close are taken to be on one stack
	DEEPEST_SEARCH = 64,
	LONGEST_PASS = 1 << 14, // calls that are counted between two visits to the agent
	COST_SAMPLE = 128,      // one usual call in so many takes the general way, which times itself
	LONGEST_COST = 1 << 15, // ticks: more than this was an interruption
};

// Keeps the compiler from moving stores past a point where a signal handler or tare may look.
static inline void publish(void)
{
	__asm__ volatile("" ::: "memory");
}

// Adds a slot to the list that tare reads. A signal handler may be doing the same.
// Here and below gs is spelt out, since clang leaves it off a memory operand.
static COLD uint32_t note_first_call(block_t *thread, uint32_t slot)
{
	uint32_t index = 1, earlier = 0;
	__asm__ volatile("lock xadd %0, %%gs:(%1)" : "+r"(index) : "r"(&thread->called_count) : "memory");
	__asm__ volatile("lock cmpxchg %2, %%gs:(%1)"
			 : "+a"(earlier)
			 : "r"(&thread->position[slot]), "r"(index + 1)
			 : "memory");
	thread->called[index % MOST_SLOTS] = earlier ? CALLED_NOTHING : slot + 1;
	return earlier ? earlier : index + 1;
}

// Lets the next `calls` calls pass without the agent.
static void let_pass(block_t *thread, uint32_t slot, int64_t calls)
{
	THREAD_LOCAL struct cell *cell = &thread->cells[slot];
	int64_t ticket = cell->ticket, base = cell->base;
	__asm__ volatile("cmpxchg16b %%gs:(%2)"
			 : "+a"(ticket), "+d"(base)
			 : "r"(cell), "b"(-calls - 1), "c"(base + ticket + calls + 1)
			 : "cc", "memory");
}

// Until tare's next beat, a thread that has used up its credit halves a function's share every other call.
static uint32_t overdraft_exponent(block_t *thread, tally_t *tally)
{
	if (tally->credit_seen != (uint16_t)thread->credit.timed) {
		tally->credit_seen = (uint16_t)thread->credit.timed;
		tally->overdraft = 0;
	}
	tally->overdraft += tally->overdraft < 2 * STRIDE_COUNTED;
	return tally->overdraft / 2;
}

static inline uint64_t calls_so_far(block_t *thread, uint32_t slot)
{
	return thread->cells[slot].base + thread->cells[slot].ticket;
}

// A function that turns hot must not have to wait for tare's next beat.
static void note_passes(block_t *thread, uint64_t calls)
{
	if ((thread->passed += calls) > thread->credit.passed) {
		thread->credit.passed = UINT64_MAX;
		raise_alarm();
	}
}

// Passes grow with the calls, so that a rare function soon hears of a new stride.
static void count_only(block_t *thread, uint32_t slot, bool for_good)
{
	uint64_t calls = calls_so_far(thread, slot);
	let_pass(thread, slot, for_good || 3 * calls > LONGEST_PASS ? LONGEST_PASS : 3 * (int64_t)calls);
	note_passes(thread, calls < LONGEST_PASS ? 0 : LONGEST_PASS);
}

// The gap starts with this call. It is random, or it could fall in step with a pattern in the program's.
static void begin_gap(block_t *thread, tally_t *tally, uint32_t slot)
{
	uint64_t calls = calls_so_far(thread, slot), mean = (1U << tally->next_stride % STRIDE_COUNTED) - 2;
	if (mean > calls / 2) // so that a function that cools down soon hears of its new stride
		mean = calls / 2;
	uint64_t random = (calls + slot + thread->start_ticks) * 0x9e3779b97f4a7c15;
	random = (random ^ random >> 31) * 0xbf58476d1ce4e5b9 >> 32;
	uint32_t passes = random * (2 * mean + 1) >> 32;
	let_pass(thread, slot, passes);
	note_passes(thread, passes);
	tally->gap = passes + 1;
	tally->next_stride = 0;
	thread->has_thinned = 1;
}

static inline tally_t *tally_of(block_t *thread, uint32_t slot)
{
	return &thread->tallies[(thread->position[slot % MOST_SLOTS] - 1) % MOST_TALLIES];
}

static inline frame_t *frame_at(block_t *thread, uint32_t index)
{
	return &thread->frames[index % MOST_OPEN_CALLS];
}

static INLINE void add_to_histogram(block_t *thread, uint32_t histogram, int64_t ticks, uint32_t weight)
{
	uint64_t ns = (uint64_t)ticks * shared_board->ns_per_tick >> NS_PER_TICK_BITS;
	THREAD_LOCAL uint32_t *buckets =
		thread->histograms[histogram - 1 < MOST_HISTOGRAMS ? histogram - 1 : 0];
	// Halving keeps the shape when a bucket fills up.
	if (__builtin_expect((buckets[duration_bucket(ns)] += weight) >> 31, 0))
		for (unsigned i = 0; i < DURATION_BUCKETS; i++)
			buckets[i] = (buckets[i] + 1) / 2;
}

// Most functions are called once or twice, and need no page of buckets for that.
static COLD void start_histogram(block_t *thread, tally_t *tally)
{
	if (tally->timed != 2 || thread->histogram_count >= MOST_HISTOGRAMS)
		return;
	tally->histogram = ++thread->histogram_count;
	add_to_histogram(thread, tally->histogram, tally->least, 1);
	add_to_histogram(thread, tally->histogram, tally->greatest, 1);
}

// A call's self time is its duration less the self times of all calls within it. Weighting those makes up
// for the ones that were not timed.
static INLINE void add_call(block_t *thread, tally_t *tally, frame_t *frame, int64_t now, int64_t weight)
{
	int64_t duration = now - frame->start;
	int64_t within = thread->settled - frame->settled;
	if (thread->has_thinned &&
	    within > duration) // One long call, multiplied, must not upset all its callers.
		within = duration;
	int64_t self = duration - within;
	int64_t clamped =
		duration > 0 ? duration : 0; // Sums keep the noise of both signs, or they would be biased.
	if (clamped < tally->least)
		tally->least = clamped;
	if (clamped > tally->greatest)
		tally->greatest = clamped;
	if (weight > 1 && weight * duration > tally->heaviest)
		tally->heaviest = weight * duration;
	if (--tally->active)
		tally->nested++;
	else
		tally->total += weight * duration;
	tally->sum += weight * duration;
	tally->self += weight * self;
	tally->weight += weight;
	tally->timed++;
	// The error in so short a time, multiplied, would swamp the caller's.
	thread->settled =
		frame->settled + within + (duration > 32 * shared_board->inner_ticks ? weight * self : self);
	if (tally->histogram)
		add_to_histogram(thread, tally->histogram, clamped, weight);
}

static void close_frame(block_t *thread, frame_t *frame, int64_t now)
{
	tally_t *tally = tally_of(thread, frame->slot);
	if (!tally->timed)
		tally->least = INT64_MAX;
	if (!tally->histogram)
		start_histogram(thread, tally);
	add_call(thread, tally, frame, now, frame->weight);
}

static INLINE void set_depth(block_t *thread, uint32_t depth)
{
	thread->depth = depth;
	thread->top = depth ? -frame_at(thread, depth - 1)->sp : 0;
}

static COLD void abandon_frames_above(block_t *thread, uint32_t depth)
{
	for (uint32_t i = depth; i < thread->depth && i < MOST_OPEN_CALLS; i++)
		tally_of(thread, frame_at(thread, i)->slot)->active--;
	set_depth(thread, depth);
}

// Frames up to `sp` were left by a longjmp or a throw, unless they are on another stack.
static void abandon_dead_frames(block_t *thread, uint64_t sp)
{
	uint32_t depth = thread->depth % (MOST_OPEN_CALLS + 1);
	while (depth && frame_at(thread, depth - 1)->sp <= sp)
		depth--;
	if (depth < thread->depth && sp - frame_at(thread, depth)->sp < SAME_STACK_BYTES)
		abandon_frames_above(thread, depth);
}

// A call that finds frames of its own depth was either jumped to by them, and will return for them all, or
// comes after their end. One of the same function is taken for ended, which also bounds the chain.
static void clear_way(block_t *thread, const struct entry *entry, uint32_t slot)
{
	uint64_t sp = (uintptr_t)&entry->return_address;
	abandon_dead_frames(thread, sp - 1);
	for (uint32_t depth = thread->depth % (MOST_OPEN_CALLS + 1); depth; depth--) {
		frame_t *frame = frame_at(thread, depth - 1);
		if (frame->sp != sp)
			break;
		if (frame->slot == slot || frame->return_point != entry->return_address)
			abandon_frames_above(thread, depth - 1);
	}
}

// Gives the time.
static INLINE uint64_t push_frame(block_t *thread, tally_t *tally, struct frame opened)
{
	uint32_t depth = thread->depth;
	frame_t *frame = frame_at(thread, depth);
	frame->sp = opened.sp;
	frame->return_point = opened.return_point;
	frame->slot = opened.slot;
	frame->weight = opened.weight;
	frame->cost_weight = opened.cost_weight;
	frame->settled = thread->settled;
	tally->active++;
	thread->timed++;
	int64_t overhead = thread->overhead + shared_board->outer_ticks;
	thread->overhead = overhead + shared_board->inner_ticks;
	thread->top = -opened.sp;
	uint64_t now = ticks_now();
	frame->start = (int64_t)now - overhead;
	publish();
	thread->depth = depth + 1;
	return now;
}

// 0 if tare has not been asked for it; else its key, perhaps with RETURN_POINT_REFUSED.
static INLINE uint64_t find_return_point(uint64_t address, uint32_t slot)
{
	uint64_t key = return_point_key(address, slot);
	for (unsigned attempt = 0; attempt < RETURN_POINT_TRIES; attempt++) {
		uint64_t found = agent->return_points[return_point_index(key, attempt)];
		if (!found || (found ^ key) <= RETURN_POINT_REFUSED)
			return found;
	}
	return RETURN_POINT_REFUSED;
}

static INLINE bool has_return_point(uint64_t address, uint32_t slot)
{
	uint64_t found = find_return_point(address, slot);
	return found && !(found & RETURN_POINT_REFUSED);
}

static INLINE bool is_first_return_point(uint64_t address, uint32_t slot)
{
	uint64_t key = return_point_key(address, slot);
	return agent->return_points[return_point_index(key, 0)] == key;
}

// Gives the ticks that it took.
static COLD uint64_t ask_for_return_point(block_t *thread, uint64_t address, uint32_t slot)
{
	if (find_return_point(address, slot) || !in_touch() || !shared_board->may_refine)
		return 0;
	uint64_t start = ticks_now();
	ask_tare(REQUEST_RETURN_POINT, address, slot, 0);
	uint64_t waited = ticks_now() - start;
	thread->overhead += (int64_t)waited;
	return waited;
}

// A signal handler that interrupts the agent goes untimed. A mark from deeper in the stack is a longjmp's
// leftover.
static inline bool begin_work(block_t *thread, uint64_t sp)
{
	if (sp < thread->busy)
		return false;
	thread->busy = sp;
	publish();
	return true;
}

static inline void end_work(block_t *thread)
{
	publish();
	thread->busy = 0;
}

static void note_cost(block_t *thread, uint64_t ticks, uint32_t weight)
{
	if (ticks < (weight > 1 ? LONGEST_COST / 16 : LONGEST_COST))
		thread->slow_ticks += ticks * weight;
}

static bool move_count_to_block(uint32_t slot)
{
	enum scratch_exit exit = leave_scratch();
	if (exit == SCRATCH_STAYS)
		let_pass(this_thread(), slot, LONGEST_PASS);
	else if (exit == SCRATCH_LEFT)
		this_thread()->cells[slot].ticket++;
	return exit == SCRATCH_LEFT;
}

static inline uint32_t stride_for(block_t *thread, tally_t *tally, uint32_t slot)
{
	uint32_t stride = agent->strides[slot];
	if (thread->timed >= thread->credit.timed)
		stride += overdraft_exponent(thread, tally);
	return stride && stride < LEAST_STRIDE ? LEAST_STRIDE : stride;
}

// The call after a thinned one always comes here, and is not timed. If the timed one was left by a throw, its
// frame goes now, before some later call's exit could be taken for its own.
static bool wants_timing(block_t *thread, tally_t *tally, uint32_t slot)
{
	if (tally->next_stride) {
		begin_gap(thread, tally, slot);
		return false;
	}
	uint32_t stride = stride_for(thread, tally, slot);
	if (stride < STRIDE_COUNTED) {
		tally->next_stride = stride;
		return true;
	}
	tally->gap = 0;
	count_only(thread, slot, false);
	return false;
}

static void time_call(block_t *thread, struct entry *entry, tally_t *tally, uint64_t began,
		      uint32_t cost_weight)
{
	const struct gate_arguments *arguments = arguments_of(entry);
	struct frame frame = { .sp = (uintptr_t)&entry->return_address,
			       .slot = arguments->subject % MOST_SLOTS,
			       .weight = tally->gap + 1,
			       .cost_weight = cost_weight };
	tally->gap = 0;
	// Deep recursion must leave frames for what it calls at the bottom.
	if (thread->depth >= MOST_OPEN_CALLS / 2 && (tally->active || thread->depth >= MOST_OPEN_CALLS)) {
		tally->too_deep += tally->active ? frame.weight : 0;
		return;
	}
	if (arguments->subject & SLOT_BY_RETURN_POINT) {
		frame.return_point = entry->return_address;
		began += ask_for_return_point(thread, frame.return_point, frame.slot);
		if (!has_return_point(frame.return_point, frame.slot)) {
			note_cost(thread, ticks_now() - began, 1);
			return;
		}
	}
	if (agent->observer) {
		began -= thread->overhead;
		call_the_observer(OBSERVED_ENTRY, frame.slot, frame.sp, frame.weight);
		began += thread->overhead;
	}
	entry->next = (uintptr_t)arguments + arguments->other;
	note_cost(thread, push_frame(thread, tally, frame) - began, cost_weight);
	thread->slow_timed += cost_weight;
}

static __attribute__((noinline)) void enter_in_general(struct entry *entry, uint32_t cost_weight)
{
	uint64_t began = ticks_now();
	uint32_t subject = arguments_of(entry)->subject, slot = subject % MOST_SLOTS;
	block_t *thread = this_thread();
	if (agent->retired || (!thread->address && !move_count_to_block(slot)))
		return;
	uint32_t position = thread->position[slot] ?: note_first_call(thread, slot);
	if (subject & SLOT_UNTIMED || position > MOST_TALLIES || thread->shared || agent->has_no_clock ||
	    !tare_attends(&shared_board->header)) {
		count_only(thread, slot, true);
		note_cost(thread, ticks_now() - began, 1);
		return;
	}
	if (!begin_work(thread, (uintptr_t)&entry->return_address))
		return;
	tally_t *tally = &thread->tallies[position - 1];
	clear_way(thread, entry, slot);
	if (wants_timing(thread, tally, slot))
		time_call(thread, entry, tally, began, cost_weight);
	else
		note_cost(thread, ticks_now() - began, 1);
	end_work(thread);
}

// Most timed calls are of a function that is timed every time. Doing just that in a leaf function takes a
// third less than the general way.
void on_enter_gate(struct entry *entry)
{
	const struct gate_arguments *arguments = arguments_of(entry);
	entry->next = (uintptr_t)arguments + arguments->resume;
	block_t *thread = this_thread();
	uint32_t subject = arguments->subject, slot = subject % MOST_SLOTS;
	if (agent->retired | agent->has_no_clock | agent->observer | agent->strides[slot] |
		    (subject & SLOT_UNTIMED) ||
	    !tare_attends(&shared_board->header))
		return enter_in_general(entry, 1);
	uint64_t sp = (uintptr_t)&entry->return_address;
	uint64_t return_point = subject & SLOT_BY_RETURN_POINT ? entry->return_address : 0;
	uint32_t index = thread->position[slot] - 1;
	tally_t *tally = &thread->tallies[index % MOST_TALLIES];
	if (index >= MOST_TALLIES || thread->busy | tally->gap | tally->next_stride | thread->shared ||
	    thread->timed >= thread->credit.timed || thread->depth >= MOST_OPEN_CALLS / 2 ||
	    sp + thread->top < sp || (return_point && !is_first_return_point(return_point, slot)))
		return enter_in_general(entry, 1);
	if (thread->timed % COST_SAMPLE == 0)
		return enter_in_general(entry, COST_SAMPLE);
	begin_work(thread, sp);
	entry->next = (uintptr_t)arguments + arguments->other;
	push_frame(thread, tally, (struct frame){ sp, return_point, .slot = slot, .weight = 1 });
	end_work(thread);
}

// An exit ends its own function's frame, and a return point all that were waiting for it.
struct ending {
	uint64_t sp, return_point;
	uint32_t slot;
};

static INLINE bool ends(frame_t *frame, struct ending ending)
{
	return frame->sp == ending.sp && frame->return_point == ending.return_point &&
	       (ending.return_point || frame->slot == ending.slot);
}

static bool bring_frame_to_top(block_t *thread, struct ending ending)
{
	uint32_t top = thread->depth % (MOST_OPEN_CALLS + 1);
	for (uint32_t depth = top; depth && top - depth < DEEPEST_SEARCH; depth--)
		if (ends(frame_at(thread, depth - 1), ending)) {
			if (depth < top)
				abandon_frames_above(thread, depth);
			return true;
		}
	return false;
}

static INLINE bool is_slow(tally_t *tally, int64_t duration)
{
	return duration > tally->slow_bar && (uint64_t)duration > (uint64_t)shared_board->slow_ticks - 1 &&
	       tally->active == 1;
}

// What that takes is no part of the callers' time, nor of the price of a timing.
static COLD void keep_if_slow(block_t *thread, frame_t *frame, int64_t now, uint64_t ticks, uint64_t rbp)
{
	if (!is_slow(tally_of(thread, frame->slot), now - frame->start))
		return;
	uint64_t began = ticks_now();
	keep_slow_call((struct slow_place){ 0, frame->slot, now - frame->start, ticks, frame->sp, rbp },
		       frame->return_point);
	thread->overhead += (int64_t)(ticks_now() - began);
	book_since(began);
}

static __attribute__((noinline)) void end_in_general(uint64_t sp, uint64_t return_point, uint32_t slot,
						     uint64_t ticks, uint64_t rbp)
{
	block_t *thread = this_thread();
	struct ending ending = { sp, return_point, slot };
	if (agent->retired || thread->shared || !begin_work(thread, sp))
		return;
	if (agent->has_no_clock)
		abandon_frames_above(thread, 0);
	int64_t overhead = thread->overhead, now = (int64_t)ticks - overhead;
	uint32_t cost_weight = 1;
	for (bool more = bring_frame_to_top(thread, ending); more;) {
		frame_t *frame = frame_at(thread, thread->depth - 1);
		set_depth(thread, thread->depth - 1);
		if (shared_board->slow_ticks)
			keep_if_slow(thread, frame, now, ticks, rbp);
		close_frame(thread, frame, now);
		cost_weight = frame->cost_weight > 1 ? COST_SAMPLE : 1;
		if (agent->observer)
			call_the_observer(OBSERVED_EXIT, frame->slot, sp, frame->weight);
		more = thread->depth && ends(frame_at(thread, thread->depth - 1), ending);
	}
	// A function that jumped to this one may still be waiting for its return point.
	abandon_dead_frames(thread, return_point ? sp : sp - 1);
	note_cost(thread, ticks_now() - ticks - (thread->overhead - overhead), cost_weight);
	end_work(thread);
}

static INLINE void end_call(struct ending ending, uint64_t rbp)
{
	uint64_t ticks = ticks_now();
	block_t *thread = this_thread();
	uint32_t top = thread->depth - 1;
	frame_t *frame = frame_at(thread, top);
	tally_t *tally = tally_of(thread, frame->slot);
	int64_t now = (int64_t)ticks - thread->overhead;
	if (agent->retired | agent->has_no_clock | agent->observer | thread->busy | frame->cost_weight ||
	    top >= MOST_OPEN_CALLS || !ends(frame, ending) || !tally->histogram ||
	    (top && frame[-1].sp == ending.sp) || is_slow(tally, now - frame->start))
		return end_in_general(ending.sp, ending.return_point, ending.slot, ticks, rbp);
	begin_work(thread, ending.sp);
	set_depth(thread, top);
	add_call(thread, tally, frame, now, 1);
	end_work(thread);
}

static inline int32_t value_after(const char *gate_return)
{
	int32_t value;
	__builtin_memcpy(&value, gate_return + EXIT_VALUE_AT, sizeof(value));
	return value;
}

void on_exit_gate(uint64_t sp, const char *gate_return, uint64_t rbp)
{
	end_call((struct ending){ .sp = sp, .slot = value_after(gate_return) }, rbp);
}

void on_return_gate(uint64_t sp, const char *gate_return, uint64_t rbp)
{
	end_call((struct ending){ sp, (uintptr_t)gate_return + value_after(gate_return) }, rbp);
}
