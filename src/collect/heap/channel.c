#include "collect/heap/channel.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/thread.h"

#define WRITER_PATIENCE_S 1.0

enum { STACKS_A_WAKE = 64 };

static void count_up_and_wake(uint32_t *word)
{
	__atomic_add_fetch(word, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

static void *listen_for_doorbell(void *context)
{
	struct channel *channel = context;
	for (uint32_t heard = 0; !__atomic_load_n(&channel->is_closing, __ATOMIC_ACQUIRE);) {
		syscall(SYS_futex, &channel->shared->doorbell, FUTEX_WAIT, heard, NULL);
		heard = __atomic_load_n(&channel->shared->doorbell, __ATOMIC_ACQUIRE);
		eventfd_write(channel->bell, 1);
	}
	return NULL;
}

struct error *channel_open(struct channel *channel, struct heap_channel *shared)
{
	*channel = (struct channel){ shared, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	int errnum =
		channel->bell < 0 ? errno : thread_start(&channel->listener, listen_for_doorbell, channel);
	if (!errnum)
		return NULL;
	shared->is_abandoned = true;
	drop_fd(&channel->bell);
	channel->shared = NULL;
	return error_os(errnum, "listen for allocations");
}

void channel_close(struct channel *channel)
{
	if (!channel->shared)
		return;
	__atomic_store_n(&channel->is_closing, true, __ATOMIC_RELEASE);
	count_up_and_wake(&channel->shared->doorbell);
	pthread_join(channel->listener, NULL);
	close(channel->bell);
	vec_free(&channel->unwritten);
	vec_free(&channel->stack);
}

static void wake_writers(struct channel *channel)
{
	if (__atomic_exchange_n(&channel->shared->has_waiters, 0, __ATOMIC_SEQ_CST))
		count_up_and_wake(&channel->shared->progress);
}

static bool take_event(struct channel *channel, uint32_t position, struct heap_event *event)
{
	const struct heap_event *slot = &channel->shared->events[position % HEAP_EVENTS];
	if (__atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE) != position + 1)
		return false;
	*event = *slot;
	event->stack = event->stack <= HEAP_STACKS ? event->stack : 0;
	return true;
}

// What follows from an event gets its place only once that is written. So an unwritten one can be passed
// over, as long as it is looked at again before any event that is new.
void channel_read(struct channel *channel, void (*visit)(void *context, const struct heap_event *event),
		  void *context)
{
	uint32_t head = __atomic_load_n(&channel->shared->head, __ATOMIC_ACQUIRE);
	struct heap_event event;
	size_t kept = 0;
	vec_each (unwritten, &channel->unwritten)
		if (take_event(channel, unwritten->position, &event))
			visit(context, &event);
		else if (clock_now() < unwritten->since + WRITER_PATIENCE_S)
			channel->unwritten.items[kept++] = *unwritten;
		else
			channel->lost++;
	channel->unwritten.count = kept;
	if (head - channel->position > HEAP_EVENTS)
		channel->shared->is_abandoned = true;
	for (; head - channel->position - 1 < HEAP_EVENTS; channel->position++)
		if (take_event(channel, channel->position, &event))
			visit(context, &event);
		else
			vec_push(&channel->unwritten, { channel->position, clock_now() });
	__atomic_store_n(&channel->shared->tail,
			 channel->unwritten.count ? channel->unwritten.items->position : channel->position,
			 __ATOMIC_SEQ_CST);
	wake_writers(channel);
}

void channel_find_stack(struct channel *channel, const struct heap_event *event, struct sample *sample)
{
	const struct heap_stack *stack = &channel->shared->stacks[event->stack - 1];
	sample->tid = stack->tid;
	sample->is_held = stack->is_held;
	sample->has_registers = true;
	sample->registers = (struct registers){ { [DWARF_RBX] = stack->rbx,
						  [DWARF_RBP] = stack->rbp,
						  stack->rsp,
						  [12] = stack->r12,
						  stack->r13,
						  stack->r14,
						  stack->r15,
						  stack->rip } };
}

void channel_copy_stack(struct channel *channel, const struct heap_event *event, struct sample *sample)
{
	const struct heap_stack *stack = &channel->shared->stacks[event->stack - 1];
	uint64_t size = __atomic_load_n(&stack->size, __ATOMIC_RELAXED),
		 sp = sample->registers.value[DWARF_RSP];
	if (!sample->is_held) {
		sample->stack = (struct stack_copy){ sp, stack->bytes, MIN(size, HEAP_STACK_BYTES) };
		return;
	}
	size = MIN(size, DEEPEST_HEAP_STACK);
	vec_reserve(&channel->stack, size);
	ssize_t copied = process_vm_readv(sample->tid, &(struct iovec){ channel->stack.items, size }, 1,
					  &(struct iovec){ (void *)sp, size }, 1, 0);
	sample->stack = (struct stack_copy){ sp, channel->stack.items, MAX(copied, 0) };
}

void channel_release_stack(struct channel *channel, const struct heap_event *event)
{
	uint32_t index = event->stack - 1;
	struct heap_stack *stack = &channel->shared->stacks[index];
	bool is_held = stack->is_held;
	__atomic_add_fetch(&stack->turn, 1, __ATOMIC_SEQ_CST);
	__atomic_fetch_and(&channel->shared->stacks_taken[index / 64], ~(1ULL << index % 64),
			   __ATOMIC_SEQ_CST);
	if (is_held || index % STACKS_A_WAKE == STACKS_A_WAKE - 1)
		wake_writers(channel);
}
