#include "target/translator/dispatch.h"

#include "target/translator/code_cache.h"
#include "target/translator/code_changes.h"
#include "target/translator/fault.h"
#include "target/translator/instruction.h"
#include "target/translator/recorder.h"
#include "target/translator/signals.h"
#include "target/translator/store.h"
#include "target/translator/syscalls.h"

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

// Deals with an exit from the code cache; true if all it takes is to translate the pc.
static bool handle_exit(struct thread *thread)
{
	struct context *context = &thread->context;
	if (context->exit == EXIT_LOOKUP)
		return true;
	if (context->exit == EXIT_FAULT) {
		fault_unwind(thread);
		return false;
	}
	struct link link = store.links[context->exit];
	context->pc = link.target;
	if (link.kind == LINK_STALE)
		code_cache_drop(link.next);
	else if (link.kind == LINK_SERVICE)
		serve(thread, link);
	return link.kind == LINK_JUMP;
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
		if ((uint64_t)context->cursor >= -atomic_load(&context->minus_limit))
			recorder_stop(thread);
		recorder_start(thread);
		rseq_resume(thread);
		if (context->signal) // It came before the limit was set, so the code would not notice it.
			continue;
		code_changes_catch_up();
		enter_by_lookup(context);
		while (handle_exit(thread) && enter_by_translating(thread))
			;
	}
}
