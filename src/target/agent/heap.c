// The handler of allocators' entries. Their trampolines pass it only the calls that may concern a sample.
#include "target/agent/heap.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "target/agent/heap_draws.h"
#include "wire/allocator_call.h"

enum {
	MOST_NESTED = 8,        // bounds what a call costs that an exception has left
	EPOCH_BITS = 31,        // ticks: most of a second
	USUAL_WORK = 1 << 13,   // ticks: more than this was a page's first use, which does not recur
	LONGEST_WORK = 1 << 16, // ticks: more than this was an interruption
	LONGEST_WAIT = 1 << 20, // and more than this for want of a core, which thinning would not mend
	LIVE_A_DOUBLING = 1 << 14,
};

// From one half to the other.
struct notes {
	uint64_t size, distance;
	uint64_t ticks; // that the first half took
	uint8_t marks, outer_nested;
	bool has_moved_sample;
};

_Static_assert(sizeof(struct notes) <= sizeof(((struct call *)0)->notes), "they fit");

static void book(uint64_t ticks, uint64_t waited)
{
	uint64_t work = MIN(ticks - waited, LONGEST_WORK);
	__atomic_add_fetch(&shared_channel->spent_ticks, MIN(work, USUAL_WORK) + MIN(waited, LONGEST_WAIT),
			   __ATOMIC_RELAXED);
	__atomic_add_fetch(&shared_channel->lost_ticks, work + waited, __ATOMIC_RELAXED);
	this_thread()->overhead += (int64_t)ticks;
}

static void tell_and_book(struct heap_event event)
{
	uint64_t began = ticks_now(), waited = heap_tell(event);
	book(ticks_now() - began, waited);
}

// A large heap is sampled more thinly, so that the set of its samples stays sparse.
static struct heap_pace present_pace(uint64_t now)
{
	int64_t overdraft = (int64_t)(shared_channel->spent_ticks - shared_channel->granted_ticks);
	uint32_t doublings = MAX(own_annex->live / LIVE_A_DOUBLING, 1) - 1;
	return (struct heap_pace){ (uint64_t)LEAST_DISTANCE << doublings % 32,
				   MIN(MAX(overdraft, 0) / OVERDRAFT_A_STEP, MOST_PRESSURE),
				   now >> EPOCH_BITS };
}

// Threads that were running before tare came share their scratch. Gives whether this one has just left it.
static bool take_own_block(void)
{
	if (this_thread()->address || this_thread()->heap.stays || !agent->space)
		return false;
	enum scratch_exit outcome = leave_scratch();
	this_thread()->heap.stays = outcome == SCRATCH_STAYS;
	return outcome == SCRATCH_LEFT;
}

static struct heap_verdict judge(const struct call *call, bool is_counted, uint64_t size, uint64_t now)
{
	THREAD_LOCAL struct heap_thread *thread = &this_thread()->heap;
	uint32_t index = stratum_of(call->return_address, size);
	if (shared_board->heap_mode == HEAP_EXACT) {
		thread->countdowns[index] = 0;
		return (struct heap_verdict){ MARK_TALLY | MARK_STACK };
	}
	thread->countdowns[index] += is_counted ? block_weight(size) : 0;
	// Big blocks always come here, and can be sorted by magnitude. NumPy has one call site for all.
	if (size >= LONGEST_STRETCH)
		index = stratum_of(call->return_address - __builtin_clzll(size), 0);
	struct stratum THREAD_LOCAL *kept = &thread->strata[index];
	uint64_t left = thread->countdowns[index] -= block_weight(size);
	if (left <= kept->armed && block_weight(size))
		return (struct heap_verdict){ 0 };
	struct stratum stratum = { kept->distance, kept->recent, kept->epoch, kept->armed, kept->due };
	uint64_t random = thread->random ?: now ^ agent->token;
	struct heap_verdict verdict =
		stratum_visit(&stratum, left, block_weight(size), present_pace(now), &random);
	thread->random = random;
	kept->distance = stratum.distance;
	kept->recent = stratum.recent;
	kept->epoch = stratum.epoch;
	kept->due = stratum.due;
	thread->countdowns[index] = kept->armed = stratum.armed;
	return verdict;
}

// Reserved address space and stacks are no part of the heap.
static bool maps_memory(struct call *call)
{
	uint64_t protection = call_argument(call, 2), flags = call_argument(call, 3);
	return flags & MAP_ANONYMOUS && protection & PROT_WRITE && !(flags & (MAP_STACK | MAP_GROWSDOWN));
}

static uint64_t size_of(struct call *call, union allocator_call what)
{
	return call_argument(call, what.size) *
	       (what.count == NO_ARGUMENT ? 1 : call_argument(call, what.count));
}

static void before_unmapping(struct call *call)
{
	uint64_t address = call_argument(call, 0);
	if (own_annex->has_mappings && address % PAGE_SIZE == 0 && heap_is_heard())
		tell_and_book((struct heap_event){
			.kind = HEAP_UNMAPPED, .address = address, .size = call_argument(call, 1) });
}

static bool before_allocating(struct call *call, union allocator_call what)
{
	THREAD_LOCAL struct heap_thread *thread = &this_thread()->heap;
	struct notes *notes = (struct notes *)call->notes;
	uint64_t began = ticks_now(), size = size_of(call, what), waited = 0;
	bool is_block = what.action != MAPS, is_counted = !take_own_block() && is_block; // by a filter
	if (shared_board->is_preparing && !this_thread()->address)
		return false;
	struct heap_verdict verdict = judge(call, is_counted, size, began);
	bool is_nested = thread->nested;
	thread->nested -= is_nested;
	if (!heap_is_heard())
		return false;
	*notes = (struct notes){ size, verdict.distance,
				 .marks = is_block || maps_memory(call) ? verdict.marks : 0,
				 .outer_nested = thread->nested };
	notes->has_moved_sample = what.action == REALLOCATES && forget_block(call_argument(call, 0));
	if (notes->has_moved_sample)
		waited = heap_tell(
			(struct heap_event){ .kind = HEAP_MOVING, .address = call_argument(call, 0) });
	notes->ticks = ticks_now() - began;
	if (waited || !(notes->marks || notes->has_moved_sample || is_nested)) {
		book(notes->ticks, waited);
		notes->ticks = 0;
	}
	if (!notes->marks && !notes->has_moved_sample && !is_nested)
		return false;
	thread->nested = MOST_NESTED;
	thread->inner_start = thread->inner_end = 0;
	return true;
}

bool heap_before(struct call *call)
{
	union allocator_call what = { .bits = call->detail };
	switch (what.action) {
	case FREES:
		if (forget_block(call_argument(call, 0)) && heap_is_heard())
			tell_and_book(
				(struct heap_event){ .kind = HEAP_FREED, .address = call_argument(call, 0) });
		return false;
	case UNMAPS:
		before_unmapping(call);
		return false;
	case REMAPS:
		return own_annex->has_mappings;
	case MAPS:
		if (call_argument(call, 3) & MAP_FIXED)
			before_unmapping(call);
		return before_allocating(call, what);
	default:
		return before_allocating(call, what);
	}
}

// Where one entry has called another for the block, it is the inner one's draw that counts: that is made
// whether or not the outer call is sampled. A mapping is told from a block by the top bit.
static bool is_first_word_of(bool is_block, uint64_t address, uint64_t size)
{
	THREAD_LOCAL struct heap_thread *thread = &this_thread()->heap;
	uint64_t start = address | (uint64_t)!is_block << 63;
	bool is_new = start < thread->inner_start || start >= thread->inner_end;
	thread->inner_start = start;
	thread->inner_end = start + block_weight(size);
	return is_new;
}

static uint64_t announce(struct call *call, union allocator_call what, uint64_t address)
{
	const struct notes *notes = (const struct notes *)call->notes;
	bool is_block = what.action != MAPS;
	if (!is_first_word_of(is_block, address, notes->size) || !notes->marks)
		return 0;
	if (is_block)
		remember_block(address);
	else
		own_annex->has_mappings = 1;
	struct heap_event event = { .kind = is_block ? HEAP_ALLOCATED : HEAP_MAPPED,
				    .marks = notes->marks,
				    .address = address,
				    .size = notes->size,
				    .distance = notes->distance };
	// Only its stack tells whether a mapping is the program's or its allocator's.
	return notes->marks & MARK_STACK || !is_block ? heap_tell_with_stack(event, call) : heap_tell(event);
}

static void after_remapping(struct call *call, uint64_t address)
{
	if (address != (uintptr_t)MAP_FAILED && heap_is_heard())
		tell_and_book((struct heap_event){ .kind = HEAP_REMAPPED,
						   .address = address,
						   .size = call_argument(call, 2),
						   .old_address = call_argument(call, 0),
						   .old_size = call_argument(call, 1) });
}

void heap_after(struct call *call, uint64_t result)
{
	union allocator_call what = { .bits = call->detail };
	if (what.action == REMAPS)
		return after_remapping(call, result);
	const struct notes *notes = (const struct notes *)call->notes;
	uint64_t began = ticks_now(), waited = 0, first = call_argument(call, 0);
	uint64_t address = !what.is_indirect ? result : (int)result ? 0 : *(const uint64_t *)first;
	this_thread()->heap.nested = notes->outer_nested;
	if (!heap_is_heard())
		return;
	if (address && address != (uintptr_t)MAP_FAILED) {
		waited = announce(call, what, address);
	} else if (notes->has_moved_sample && call_argument(call, what.size) &&
		   (what.count == NO_ARGUMENT || call_argument(call, what.count))) {
		remember_block(first);
		waited = heap_tell((struct heap_event){ .kind = HEAP_KEPT, .address = first });
	}
	book(notes->ticks + ticks_now() - began, waited);
}
