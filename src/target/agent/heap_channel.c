// The writers' end of the heap's channel.
#include <sys/param.h>
#include <sys/uio.h>

#include "target/agent/heap.h"

enum { EVENTS_A_WAKE = HEAP_EVENTS / 8 };

#define LONGEST_NAP (1ULL << 29) // ticks
#define PATIENCE (1ULL << 36)    // about 20 s

struct wait {
	uint32_t progress;
	bool has_looked;
	uint64_t ticks;
};

bool heap_is_heard(void)
{
	return agent->space && tare_attends(&shared_board->header) && !shared_channel->is_abandoned;
}

enum cause { FOR_INSPECTION, FOR_ROOM };

static void wake_tare(enum cause cause)
{
	if (cause == FOR_ROOM)
		__atomic_store_n(&shared_channel->needs_reading, 1, __ATOMIC_RELAXED);
	if (!agent->sandboxed)
		bell_ring(&shared_channel->doorbell);
}

// Call it for as long as what is awaited has not come. False if it never will.
static bool keep_waiting(struct wait *wait, enum cause cause)
{
	uint64_t began = ticks_now();
	if (agent->sandboxed) {
		__builtin_ia32_pause();
	} else if (wait->has_looked) {
		wake_tare(cause);
		bell_wait(&shared_channel->progress, wait->progress, NAP_MS);
	}
	wait->progress = bell_rings(&shared_channel->progress);
	wait->has_looked = true;
	uint64_t waited = ticks_now() - began;
	wait->ticks += MIN(waited, LONGEST_NAP); // The whole job may have been stopped.
	if (wait->ticks > PATIENCE)
		shared_channel->is_abandoned = 1;
	return heap_is_heard();
}

uint64_t heap_tell(struct heap_event event)
{
	struct wait wait = { 0 };
	struct ring ring = ring_at(&shared_channel->events);
	struct ring_claim claim;
	event.space = agent->space;
	event.thread = this_thread()->index;
	do {
		while (!ring_reserve(ring, &claim))
			if (!keep_waiting(&wait, FOR_ROOM))
				return wait.ticks;
		event.ticks = ticks_now();
		*(struct heap_event *)claim.record = event;
	} while (!ring_commit(&claim) && event.space == agent->space); // A signal handler may have forked.
	if (claim.position % EVENTS_A_WAKE == EVENTS_A_WAKE - 1)
		wake_tare(FOR_ROOM);
	return wait.ticks;
}

static void copy_bytes(void *to, uint64_t from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

// A stack may end anywhere, as a coroutine's does, so the kernel copies any that is not known to be the
// thread's own. Gives the size, or 0.
static uint64_t copy_stack(uint8_t *to, uint64_t sp)
{
	THREAD_LOCAL struct heap_thread *thread = &this_thread()->heap;
	uint64_t top = this_thread()->shared ? 0 : thread->stack_top, low = thread->stack_low ?: top;
	uint64_t size = MIN(top - sp, HEAP_STACK_BYTES);
	if (sp >= low && sp < top) {
		copy_bytes(to, sp, size);
		return size;
	}
	struct iovec local = { to, size }, remote = { (void *)sp, size };
	long copied = agent->sandboxed ? 0 : sys(process_vm_readv, sys(gettid), &local, 1, &remote, 1, 0);
	if (failed(copied))
		return 0;
	if (sp < low && sp + copied >= low)
		thread->stack_low = sp & -PAGE_SIZE;
	return copied;
}

static void fill(struct heap_stack *stack, const struct call *call)
{
	uint64_t sp = (uintptr_t)&call->return_address;
	stack->rip = call->function;
	stack->rsp = sp;
	stack->rbx = call->kept.rbx;
	stack->rbp = call->kept.rbp;
	stack->r12 = call->kept.r12;
	stack->r13 = call->kept.r13;
	stack->r14 = call->kept.r14;
	stack->r15 = call->kept.r15;
	uint64_t size = copy_stack(stack->bytes, sp), depth = this_thread()->heap.stack_top - sp;
	if (!size)
		copy_bytes(stack->bytes, sp, sizeof(call->return_address));
	stack->size = size ?: sizeof(call->return_address);
	bool is_whole = size && size < HEAP_STACK_BYTES, is_own = depth < 8ULL * DEEPEST_HEAP_STACK;
	stack->wanted_depth = is_whole ? 0 : is_own ? depth : 4ULL * HEAP_STACK_BYTES;
	stack->wants_frames = agent->holds_samples;
	// The process may be gone by the time that its first stack is unwound.
	stack->wants_mappings = own_annex->told_by != agent->space;
	own_annex->told_by = agent->space;
}

static uint64_t await_inspection(uint32_t index)
{
	struct wait wait = { 0 };
	uint64_t *waiting = &shared_channel->stacks_waiting[index / 64], bit = 1ULL << index % 64;
	shared_channel->stacks[index].tid = (int32_t)sys(gettid);
	__atomic_fetch_or(waiting, bit, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(waiting, __ATOMIC_SEQ_CST) & bit && keep_waiting(&wait, FOR_INSPECTION))
		;
	return wait.ticks;
}

uint64_t heap_tell_with_stack(struct heap_event event, const struct call *call)
{
	struct wait wait = { 0 };
	uint32_t index;
	while ((index = pool_take(shared_channel->stacks_taken, HEAP_STACKS)) == HEAP_STACKS)
		if (!keep_waiting(&wait, FOR_ROOM))
			return wait.ticks;
	struct heap_stack *stack = &shared_channel->stacks[index];
	stack->space = agent->space;
	fill(stack, call);
	if (!agent->sandboxed && (stack->wanted_depth || stack->wants_frames || stack->wants_mappings))
		wait.ticks += await_inspection(index);
	event.stack = index + 1;
	wait.ticks += heap_tell(event);
	if (index == HEAP_STACKS / 4)
		wake_tare(FOR_ROOM);
	return wait.ticks;
}
