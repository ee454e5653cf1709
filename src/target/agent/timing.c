// Chooses the calls to time, and times them.
//
// Open calls are frames in the thread's block, known by their stack pointers. The program's control flow
// never depends on them: a frame that is lost costs one timing.
#include "target/agent/agent.h"
#include "wire/observer.h"

typedef THREAD_LOCAL struct thread_block block_t;
typedef THREAD_LOCAL struct tally tally_t;
typedef THREAD_LOCAL struct frame frame_t;

#define INLINE inline __attribute__((always_inline))
#define COLD __attribute__((noinline, cold))

enum {
	PAGE = 4096,
	LONGEST_TAIL_CHAIN = 8,
	SAME_STACK_BYTES = 64 << 10, // frames this close are taken to be on one stack
	LARGEST_STACK_BYTES = 8 << 20,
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
	if (tally->credit_seen != (uint16_t)thread->credit) {
		tally->credit_seen = (uint16_t)thread->credit;
		tally->overdraft = 0;
	}
	tally->overdraft += tally->overdraft < 2 * STRIDE_COUNTED;
	return tally->overdraft / 2;
}

// The gap is random, or it could fall in step with a pattern in the program's calls.
static __attribute__((noinline)) void choose_gap(block_t *thread, tally_t *tally, uint32_t slot,
						 uint32_t exponent)
{
	uint64_t mean = 1U << (exponent < STRIDE_COUNTED ? exponent : STRIDE_COUNTED);
	uint64_t calls = thread->cells[slot].base + thread->cells[slot].ticket;
	if (mean > calls / 2 + 1) // so that a function that cools down soon hears of its new stride
		mean = calls / 2 + 1;
	uint64_t random = (calls + slot + thread->start_ticks) * 0x9e3779b97f4a7c15;
	random = (random ^ random >> 31) * 0xbf58476d1ce4e5b9 >> 32;
	tally->gap = random * (2 * mean - 1) >> 32;
	let_pass(thread, slot, tally->gap);

	thread->has_thinned = 1;
}

static inline tally_t *tally_of(block_t *thread, uint32_t slot)
{
	return &thread->tallies[(thread->position[slot % MOST_SLOTS] - 1) % MOST_TALLIES];
}

static inline frame_t *frame_at(block_t *thread, uint32_t index)
{
	return &thread->frames[index % MOST_FRAMES];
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

static COLD void abandon_frames_above(block_t *thread, uint32_t depth)
{
	for (uint32_t i = depth; i < thread->depth && i < MOST_FRAMES; i++)
		tally_of(thread, frame_at(thread, i)->slot)->active--;
	thread->depth = depth;
}

// Frames at or below a new call's were left by a longjmp or a throw, unless they are on another stack.
static COLD void abandon_dead_frames(block_t *thread, uint64_t sp)
{
	uint32_t depth = thread->depth % (MOST_FRAMES + 1);
	while (depth && frame_at(thread, depth - 1)->sp <= sp)
		depth--;
	if (sp - frame_at(thread, depth)->sp < SAME_STACK_BYTES)
		abandon_frames_above(thread, depth);
}

// Tail calls share one return. An endless chain of them must not pile up frames, so past a few each ends the
// last.
static COLD void shorten_tail_chain(block_t *thread, uint64_t sp)
{
	uint32_t depth = thread->depth;
	if (depth >= LONGEST_TAIL_CHAIN && frame_at(thread, depth - LONGEST_TAIL_CHAIN)->sp == sp) {
		close_frame(thread, frame_at(thread, depth - 1),
			    (int64_t)__builtin_ia32_rdtsc() - thread->overhead);
		thread->depth = depth - 1;
	}
}

static INLINE void push_frame(block_t *thread, tally_t *tally, uint64_t sp, uint32_t slot, uint32_t weight)
{
	uint32_t depth = thread->depth;
	frame_t *frame = frame_at(thread, depth);
	frame->sp = sp;
	frame->slot = slot;
	frame->weight = weight;
	frame->settled = thread->settled;
	tally->active++;
	int64_t overhead = thread->overhead + shared_board->outer_ticks;
	thread->overhead = overhead + shared_board->inner_ticks;
	frame->start = (int64_t)__builtin_ia32_rdtsc() - overhead;
	publish();
	thread->depth = depth + 1;
}

static void open_frame(block_t *thread, struct entry *entry, tally_t *tally, uint32_t slot, uint32_t weight)
{
	uint64_t sp = (uintptr_t)&entry->return_address;
	bool tail_call = is_stub(entry->return_address);
	if (tail_call)
		shorten_tail_chain(thread, sp);
	if (thread->depth && frame_at(thread, thread->depth - 1)->sp < sp + !tail_call)
		abandon_dead_frames(thread, sp - tail_call);
	// Deep recursion must leave frames for what it calls at the bottom.
	if (thread->depth >= MOST_FRAMES / 2 && (tally->active || thread->depth >= MOST_FRAMES)) {
		tally->too_deep += tally->active ? weight : 0;
		return;
	}
	if (!tail_call) {
		uint64_t stub = known_stub_for(entry->return_address) ?: make_stub(entry->return_address);
		if (!stub)
			return;
		entry->callee = entry->next;
		entry->next = stub;
	}
	if (agent->observer)
		call_the_observer(OBSERVED_ENTRY, slot, sp, weight);
	push_frame(thread, tally, sp, slot, weight);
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

static __attribute__((noinline)) void enter_in_general(struct entry *entry)
{
	const struct gate_arguments *arguments = arguments_of(entry);
	if (agent->retired)
		return;
	block_t *thread = this_thread();
	uint32_t slot = arguments->subject % MOST_SLOTS, position = thread->position[slot];
	if (!position)
		position = note_first_call(thread, slot);
	if (arguments->subject & SLOT_UNTIMED || position > MOST_TALLIES || thread->shared ||
	    !board_is_attended(shared_board)) {
		let_pass(thread, slot, 1L << 40);
		return;
	}
	if (!begin_work(thread, (uintptr_t)&entry->return_address))
		return;
	tally_t *tally = &thread->tallies[position - 1];
	uint32_t weight = tally->gap + 1, exponent = agent->strides[slot];
	tally->gap = 0;
	if (++thread->timed > thread->credit)
		exponent += overdraft_exponent(thread, tally);
	if (exponent)
		choose_gap(thread, tally, slot, exponent);
	open_frame(thread, entry, tally, slot, weight);
	end_work(thread);
}

// Most timed calls are of a function that is timed every time, from a place that has called it before. Doing
// just that in a leaf function takes a third less than the general way.
static INLINE bool enter_as_usual(struct entry *entry, uint32_t slot)
{
	block_t *thread = this_thread();
	uint64_t sp = (uintptr_t)&entry->return_address;
	if (agent->retired | agent->observer || slot >= MOST_SLOTS || agent->strides[slot] ||
	    !board_is_attended(shared_board))
		return false;
	uint32_t index = thread->position[slot] - 1, depth = thread->depth;
	uint64_t stub = known_stub_for(entry->return_address);
	if (!stub || index >= MOST_TALLIES || thread->busy | thread->tallies[index].gap ||
	    thread->timed >= thread->credit || depth >= MOST_FRAMES / 2 ||
	    (depth && thread->frames[depth - 1].sp <= sp))
		return false;
	begin_work(thread, sp);
	entry->callee = entry->next;
	entry->next = stub;
	thread->timed++;
	push_frame(thread, &thread->tallies[index], sp, slot, 1);
	end_work(thread);
	return true;
}

void on_enter_gate(struct entry *entry)
{
	const struct gate_arguments *arguments = arguments_of(entry);
	entry->next = (uintptr_t)arguments + arguments->resume;
	if (__builtin_expect(!enter_as_usual(entry, arguments->subject), 0))
		enter_in_general(entry);
}

static bool bring_frame_to_top(block_t *thread, uint64_t sp)
{
	uint32_t depth = thread->depth % (MOST_FRAMES + 1);
	while (depth && frame_at(thread, depth - 1)->sp != sp)
		depth--;
	if (depth)
		abandon_frames_above(thread, depth);
	return depth;
}

static __attribute__((noinline)) void exit_in_general(uint64_t sp, uint64_t ticks)
{
	block_t *thread = this_thread();
	if (agent->retired || thread->shared || !begin_work(thread, sp))
		return;
	if (bring_frame_to_top(thread, sp)) {
		int64_t now = (int64_t)ticks - thread->overhead;
		do {
			frame_t *frame = frame_at(thread, --thread->depth);
			close_frame(thread, frame, now);
			if (agent->observer)
				call_the_observer(OBSERVED_EXIT, frame->slot, sp, frame->weight);
		} while (thread->depth - 1 < MOST_FRAMES && frame_at(thread, thread->depth - 1)->sp == sp);
	}
	end_work(thread);
}

static INLINE bool exit_as_usual(uint64_t sp, uint64_t ticks)
{
	block_t *thread = this_thread();
	if (agent->retired | agent->observer)
		return false;
	uint32_t top = thread->depth - 1;
	frame_t *frame = frame_at(thread, top);
	tally_t *tally = tally_of(thread, frame->slot);
	if (top >= MOST_FRAMES || frame->sp != sp || frame->weight != 1 || thread->busy ||
	    !tally->histogram || (top && frame[-1].sp == sp))
		return false;
	begin_work(thread, sp);
	thread->depth = top;
	add_call(thread, tally, frame, (int64_t)ticks - thread->overhead, 1);
	end_work(thread);
	return true;
}

void on_exit_gate(uint64_t sp, uint64_t ticks)
{
	if (__builtin_expect(!exit_as_usual(sp, ticks), 0))
		exit_in_general(sp, ticks);
}

// Puts the real return addresses back, at the price of those calls' timings.
void reveal_callers(uint64_t sp)
{
	block_t *thread = this_thread();
	if (agent->retired || agent->sandboxed || thread->shared || !begin_work(thread, sp))
		return;
	uint32_t depth = thread->depth % (MOST_FRAMES + 1);
	for (uint64_t below = sp, readable = 0; depth; depth--) {
		uint64_t *slot = (uint64_t *)frame_at(thread, depth - 1)->sp;
		if ((uintptr_t)slot < sp)
			continue;
		if ((uintptr_t)slot - below > LARGEST_STACK_BYTES)
			break;
		// It may lie on a coroutine's stack that is gone.
		if ((uintptr_t)slot / PAGE != readable / PAGE && !is_readable(slot))
			continue;
		readable = (uintptr_t)slot;
		if (is_stub(*slot))
			*slot = real_return_address(*slot);
		below = (uintptr_t)slot;
	}
	abandon_frames_above(thread, depth);
	end_work(thread);
}
