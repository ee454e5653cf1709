#include "target/translator/dispatch.h"

#include "target/translator/client_request.h"
#include "target/translator/code_cache.h"
#include "target/translator/code_changes.h"
#include "target/translator/fault.h"
#include "target/translator/instruction.h"
#include "target/translator/notes.h"
#include "target/translator/recorder.h"
#include "target/translator/rseq.h"
#include "target/translator/signals.h"
#include "target/translator/store.h"
#include "target/translator/syscalls.h"
#include "target/translator/watch.h"

enum { FLAGS_SET_BY_POPF = 0x244dd5 };

static void pop_flags(struct thread *thread)
{
	struct context *context = &thread->context;
	uint64_t flags;
	if (guest_copy(&flags, as_pointer(context->registers[RSP]), sizeof(flags))) {
		context->flags =
			(context->flags & ~(uint64_t)FLAGS_SET_BY_POPF) | (flags & FLAGS_SET_BY_POPF);
		context->registers[RSP] += sizeof(flags);
	} else {
		context->pc--;
		signals_raise_fault(thread, context->registers[RSP]);
	}
}

static void serve(struct thread *thread, struct link link)
{
	struct context *context = &thread->context;
	uint64_t *operand = &context->registers[link.operand % NO_REG];
	uint64_t width = link.operand_is_32 ? UINT32_MAX : UINT64_MAX;
	switch (link.service) {
	case SERVICE_SYSCALL:
		syscalls_run(thread);
		break;
	case SERVICE_WRITE_FS:
		recorder_stop(thread); // A chunk has one base for each segment.
		thread->fs_base = *operand & width;
		set_fs_base(thread->fs_base);
		break;
	case SERVICE_WRITE_GS:
		recorder_stop(thread);
		context->gs_base = *operand & width;
		break;
	case SERVICE_READ_GS:
		*operand = context->gs_base & width;
		break;
	case SERVICE_CLIENT_REQUEST:
		client_request_serve(thread);
		break;
	default:
		pop_flags(thread);
	}
}

// Goes to the pc as an indirect branch would, which takes no lock.
static void enter_by_lookup(struct context *context)
{
	context->spill = context->registers[RAX];
	context->spill_2 = context->registers[RCX];
	enter_cache(atomic_load(&store.lookup[context->pc % LOOKUP_BUCKETS]), context->pc, 0);
}

// Translates what the last exit was heading for and runs it; false if it did not.
static bool enter_by_translating(struct thread *thread)
{
	struct context *context = &thread->context;
	bool full = false;
	const uint8_t *code = code_cache_find(thread, context->exit, &full);
	if (notes_new_modules(thread)) // The code may have been flushed meanwhile.
		return false;
	if (code) {
		enter_cache(code, context->registers[RAX], context->registers[RCX]);
	} else if (full) {
		code_cache_flush(thread);
	} else {
		recorder_stop(thread);
		signals_step(thread);
	}
	return code;
}

// Allocators are called so often that the thread goes straight back, unless it has let go of its processor.
static bool enter_after_watch(struct thread *thread)
{
	if (!rseq_is_settled(thread) || !atomic_load_explicit(&thread->recording, memory_order_relaxed) ||
	    thread->context.signal)
		return false;
	enter_by_lookup(&thread->context);
	return true;
}

// Deals with an exit from the code cache; true if it has been entered and left again.
static bool handle_exit(struct thread *thread)
{
	struct context *context = &thread->context;
	switch (context->exit) {
	case EXIT_LOOKUP:
		return enter_by_translating(thread);
	case EXIT_FAULT:
		fault_unwind(thread);
		return false;
	case EXIT_LEAVE:
		watch_leave(thread);
		return enter_after_watch(thread);
	default:
		break;
	}
	struct link link = store.links[context->exit];
	context->pc = link.target;
	switch (link.kind) {
	case LINK_JUMP:
		return enter_by_translating(thread);
	case LINK_ENTER:
		watch_enter(thread, store.traces[link.next].module);
		return enter_after_watch(thread);
	case LINK_STALE:
		code_cache_drop(link.next);
		return false;
	case LINK_SERVICE:
		serve(thread, link);
		return false;
	default:
		return false;
	}
}

void dispatch(struct thread *thread)
{
	struct context *context = &thread->context;
	for (;;) {
		if (context->signal) {
			signals_deliver(thread);
			continue;
		}
		// A program that steps itself expects a trap at each instruction. 32-bit code has no
		// translation.
		if (context->flags & FLAG_TRAP || context->code_segment != CODE_SEGMENT_64) {
			recorder_stop(thread);
			signals_step(thread);
			continue;
		}
		recorder_make_room(thread);
		rseq_resume(thread);
		if (rseq_needs_flush()) {
			code_cache_flush(thread);
			continue;
		}
		if (context->signal) // It came before the limit was set, so the code would not notice it.
			continue;
		code_changes_catch_up();
		enter_by_lookup(context);
		while (handle_exit(thread))
			;
	}
}
