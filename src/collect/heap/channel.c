#include "collect/heap/channel.h"

#include <sys/param.h>

#include "base/invariant.h"
#include "base/thread.h"

enum { STACKS_A_WAKE = 64 };

static struct inspection *swap_inspection(struct channel *channel, uint32_t index,
					  struct inspection *inspection)
{
	return __atomic_exchange_n(&channel->inspections[index], inspection, __ATOMIC_ACQ_REL);
}

static void inspect_waiting_threads(struct channel *channel)
{
	struct heap_channel *shared = channel->shared;
	for (uint32_t word = 0; word < HEAP_STACKS / 64; word++)
		for (uint64_t waiting = __atomic_load_n(&shared->stacks_waiting[word], __ATOMIC_SEQ_CST);
		     waiting; waiting &= waiting - 1) {
			uint32_t index = 64 * word + __builtin_ctzll(waiting);
			struct inspection *unclaimed = swap_inspection(
				channel, index, inspect(&channel->inspector, &shared->stacks[index]));
			drop_inspection(&unclaimed);
			__atomic_fetch_and(&shared->stacks_waiting[word], ~(waiting & -waiting),
					   __ATOMIC_SEQ_CST);
			bell_ring(&shared->progress);
		}
}

static bool on_ring(void *context)
{
	struct channel *channel = context;
	inspect_waiting_threads(channel);
	return __atomic_exchange_n(&channel->shared->needs_reading, 0, __ATOMIC_RELAXED);
}

struct error *channel_open(struct channel *channel, struct heap_channel *shared, struct follower *follower)
{
	*channel = (struct channel){ shared,
				     { &shared->doorbell, on_ring, channel },
				     .inspector = { follower } };
	struct error *error = doorbell_open(&channel->doorbell);
	if (error) {
		shared->is_abandoned = true;
		channel->shared = NULL;
	}
	return error;
}

void channel_close(struct channel *channel)
{
	doorbell_close(&channel->doorbell);
	drop_inspector(&channel->inspector);
	for (uint32_t index = 0; index < HEAP_STACKS; index++)
		drop_inspection(&channel->inspections[index]);
}

static void release(struct channel *channel, uint32_t index)
{
	channel->shared->stacks[index].space = 0;
	struct inspection *unclaimed = swap_inspection(channel, index, NULL);
	drop_inspection(&unclaimed);
	pool_free(channel->shared->stacks_taken, index);
	if (index % STACKS_A_WAKE == STACKS_A_WAKE - 1)
		bell_ring(&channel->shared->progress);
}

static uint32_t owner_of(const struct channel *channel, uint32_t index)
{
	const struct heap_channel *shared = channel->shared;
	return pool_is_taken(shared->stacks_taken, index) ? shared->stacks[index].space : 0;
}

// After a reading, which has released those that an event names.
static void release_orphans(struct channel *channel)
{
	for (uint32_t index = 0; index < HEAP_STACKS; index++) {
		if (channel->ended_owners[index] && channel->ended_owners[index] == owner_of(channel, index))
			release(channel, index);
		channel->ended_owners[index] = 0;
	}
	channel->has_orphans = false;
}

void channel_read(struct channel *channel, void (*visit)(void *context, const struct heap_event *event),
		  void *context)
{
	struct ring ring = ring_at(&channel->shared->events);
	ring_look(&channel->reader, ring);
	for (struct heap_event event; ring_read(&channel->reader, ring, &event);) {
		event.stack = event.stack <= HEAP_STACKS ? event.stack : 0;
		visit(context, &event);
	}
	if (channel->has_orphans)
		release_orphans(channel);
	if (channel->reader.is_damaged)
		channel->shared->is_abandoned = true;
	bell_ring(&channel->shared->progress);
}

struct inspection *channel_take_sample(struct channel *channel, const struct heap_event *event,
				       struct sample *sample)
{
	INVARIANT(event->stack >= 1 && event->stack <= HEAP_STACKS);
	const struct heap_stack *stack = &channel->shared->stacks[event->stack - 1];
	struct inspection *inspection = swap_inspection(channel, event->stack - 1, NULL);
	uint64_t size = __atomic_load_n(&stack->size, __ATOMIC_RELAXED);
	sample->has_registers = true;
	sample->registers = (struct registers){ { [DWARF_RBX] = stack->rbx,
						  [DWARF_RBP] = stack->rbp,
						  stack->rsp,
						  [12] = stack->r12,
						  stack->r13,
						  stack->r14,
						  stack->r15,
						  stack->rip } };
	uint64_t sp = sample->registers.value[DWARF_RSP];
	sample->stack = inspection && inspection->stack.count
				? (struct stack_copy){ sp, inspection->stack.items, inspection->stack.count }
				: (struct stack_copy){ sp, stack->bytes, MIN(size, HEAP_STACK_BYTES) };
	sample->python = inspection ? inspection->python : NULL;
	return inspection;
}

void channel_release_stack(struct channel *channel, const struct heap_event *event)
{
	INVARIANT(event->stack >= 1 && event->stack <= HEAP_STACKS);
	release(channel, event->stack - 1);
}

static bool has_ended(struct follower *follower, uint32_t id)
{
	LOCKED(&follower->lock);
	const struct space *space = follower_space_numbered(follower, id);
	return !space || space_is_gone(space);
}

void channel_find_orphans(struct channel *channel)
{
	for (uint32_t index = 0; index < HEAP_STACKS; index++) {
		uint32_t owner = owner_of(channel, index);
		if (owner && has_ended(channel->inspector.follower, owner)) {
			channel->ended_owners[index] = owner;
			channel->has_orphans = true;
		}
	}
}
