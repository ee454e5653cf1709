#include "target/translator/watch.h"

#include "target/translator/image.h"
#include "target/translator/notes.h"
#include "target/translator/recorder.h"

#define NO_FRAME (1ULL << 63) // No stack pointer makes a small number of this.

static void watch_innermost(struct thread *thread)
{
	const struct watched_calls *calls = &thread->watched;
	thread->context.minus_frame = calls->count ? -(calls->items[calls->count - 1].sp + 1) : NO_FRAME;
	thread->context.minus_entry = NO_FRAME;
}

void watch_reset(struct thread *thread)
{
	thread->watched.count = 0;
	watch_innermost(thread);
}

static bool is_on_alternate_stack(const struct thread *thread)
{
	const stack_t *stack = &thread->alternate_stack;
	return thread->context.registers[RSP] - (uint64_t)stack->ss_sp < stack->ss_size;
}

static uint64_t argument(const struct thread *thread, unsigned position)
{
	static const uint8_t registers[] = { RDI, RSI, RDX, RCX, R8, R9 };
	return position < COUNT_OF(registers) ? thread->context.registers[registers[position]] : 1;
}

void watch_enter(struct thread *thread, uint16_t module)
{
	struct context *context = &thread->context;
	struct watched_calls *calls = &thread->watched;
	watch_leave(thread); // An exception may have passed an allocator unseen.
	const struct cache_mark *found = image_find_mark(module, context->pc);
	struct watched_call call = { .mark = found ? *found : (struct cache_mark){ 0 },
				     .sp = context->registers[RSP],
				     .first_argument = argument(thread, 0),
				     .on_alternate_stack = is_on_alternate_stack(thread) };
	// Recursion toggles nothing, and what an allocator calls is its own business.
	for (const struct watched_call *outer = calls->items; outer < calls->items + calls->count; outer++) {
		call.mark.toggles &= outer->mark.address != context->pc;
		call.mark.allocates &= !outer->mark.allocates;
	}
	if ((call.mark.toggles || call.mark.allocates) && calls->count < MAX_WATCHED) {
		call.bytes = argument(thread, call.mark.call.size) * argument(thread, call.mark.call.count);
		guest_peek(&call.return_address, call.sp);
		calls->items[calls->count++] = call;
		watch_innermost(thread);
		if (call.mark.toggles)
			recorder_toggle(thread);
		if (call.mark.allocates)
			notes_write(thread, CACHE_NOTE_ALLOCATING, 0, 0);
	}
	context->minus_entry = -(call.sp + context_entry_key(context->pc));
}

// 0 if the allocator failed, or did not return.
static uint64_t block_from(const struct context *context, const struct watched_call *call)
{
	uint64_t block = context->registers[RAX];
	if (context->pc != call->return_address)
		return 0;
	if (call->mark.call.is_indirect && ((int)block != 0 || !guest_peek(&block, call->first_argument)))
		return 0;
	return block;
}

void watch_leave(struct thread *thread)
{
	struct watched_calls *calls = &thread->watched;
	for (; calls->count; calls->count--) {
		const struct watched_call *call = &calls->items[calls->count - 1];
		// A handler's stack may lie above the one that it interrupted.
		if (call->sp >= thread->context.registers[RSP] ||
		    is_on_alternate_stack(thread) > call->on_alternate_stack)
			break;
		if (call->mark.allocates)
			notes_write(thread, CACHE_NOTE_ALLOCATED, block_from(&thread->context, call),
				    call->bytes);
		if (call->mark.toggles)
			recorder_toggle(thread);
	}
	watch_innermost(thread);
}
