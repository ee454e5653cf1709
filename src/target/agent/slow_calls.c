#include "target/agent/slow_calls.h"

#include <sys/uio.h>

#include "target/agent/agent.h"

static struct slow_place *choose_place(struct slow_place *places, int64_t ticks)
{
	struct slow_place *chosen = NULL;
	for (struct slow_place *place = places; place < places + SLOW_PLACES; place++) {
		if (place->state == SLOW_FREE)
			return place;
		if (place->state == SLOW_FILLED && place->ticks < (chosen ? chosen->ticks : ticks))
			chosen = place;
	}
	return chosen;
}

// A stack may end anywhere, as a coroutine's does, so only the kernel can safely copy it past its page.
static size_t copy_stack(void *to, uint64_t sp, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)sp, size };
	long copied = in_touch() ? sys(process_vm_readv, sys(gettid), &local, 1, &remote, 1, 0) : -ENOSYS;
	if (!failed(copied))
		return copied;
	size_t left = size = PAGE_SIZE - sp % PAGE_SIZE;
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(sp), "+c"(left) : : "memory");
	return size;
}

void keep_slow_call(struct slow_place call, uint64_t return_point)
{
	if (!this_thread()->address)
		return;
	struct slow_places *slow = &((struct thread_block *)this_thread()->address)->slow;
	struct slow_place *place;
	do
		if (!(place = choose_place(slow->places, call.ticks)))
			return;
	while (__atomic_exchange_n(&place->state, SLOW_CLAIMED, __ATOMIC_ACQUIRE) == SLOW_CLAIMED);
	uint64_t *stack = (uint64_t *)slow->stacks[place - slow->places];
	place->stack_size = (uint32_t)copy_stack(stack, call.sp, SLOW_STACK_SIZE);
	if (return_point) // The gate's own return address has taken its place.
		stack[0] = return_point;
	place->slot = call.slot;
	place->ticks = call.ticks;
	place->end_ticks = call.end_ticks;
	place->sp = call.sp;
	place->rbp = call.rbp;
	place->tid = this_thread()->successors && in_touch() ? (int32_t)sys(gettid) : 0;
	__atomic_store_n(&place->state, SLOW_FILLED, __ATOMIC_RELEASE);
}
