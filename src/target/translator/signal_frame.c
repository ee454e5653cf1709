#include "target/translator/signal_frame.h"

#include "target/translator/fpu.h"
#include "target/translator/rseq.h"

enum {
	RED_ZONE_BYTES = 128,
	SMALLEST_ALTERNATE_STACK = 2048,
	LARGEST_FPU_STATE = 32 << 10,
	XSTATE_MAGIC = 0x46505853,
	XSTATE_END_MAGIC = 0x46505845,
	UC_HAS_XSTATE = 1,
	UC_RESTORES_SS = 6,
	PROGRAM_FLAGS = 0x40dd5, // Those that rt_sigreturn restores.
};

struct signal_frame {
	uint64_t return_address;
	struct signal_context context;
	siginfo_t info;
};

static const uint8_t place_in_frame[16] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static bool is_within(const stack_t *stack, uint64_t sp)
{
	return sp > (uint64_t)stack->ss_sp && sp - (uint64_t)stack->ss_sp <= stack->ss_size;
}

static bool is_on(const stack_t *stack, uint64_t sp)
{
	return !(stack->ss_flags & KERNEL_SS_AUTODISARM) && is_within(stack, sp);
}

static long set_alternate_stack(struct thread *thread, stack_t stack, uint64_t sp)
{
	int mode = stack.ss_flags & ~KERNEL_SS_AUTODISARM;
	if (is_on(&thread->alternate_stack, sp))
		return -EPERM;
	if (mode != SS_DISABLE && mode != SS_ONSTACK && mode != 0)
		return -EINVAL;
	if (mode == SS_DISABLE)
		stack = (stack_t){ .ss_flags = stack.ss_flags };
	else if (stack.ss_size < SMALLEST_ALTERNATE_STACK)
		return -ENOMEM;
	thread->alternate_stack = stack;
	return 0;
}

long signal_frame_sigaltstack(struct thread *thread, const uint64_t arguments[6])
{
	uint64_t sp = thread->context.registers[RSP];
	stack_t wanted, previous = thread->alternate_stack;
	int state = !previous.ss_size ? SS_DISABLE : is_on(&previous, sp) ? SS_ONSTACK : 0;
	previous.ss_flags = state | (previous.ss_flags & KERNEL_SS_AUTODISARM);
	if (arguments[0]) {
		if (!guest_copy(&wanted, as_pointer(arguments[0]), sizeof(wanted)))
			return -EFAULT;
		long error = set_alternate_stack(thread, wanted, sp);
		if (error)
			return error;
	}
	return !arguments[1] || guest_copy(as_pointer(arguments[1]), &previous, sizeof(previous)) ? 0
												  : -EFAULT;
}

static bool is_extended(const struct fpu_layout *layout)
{
	return layout->magic == XSTATE_MAGIC && layout->state_size >= FPU_LEGACY_BYTES + FPU_HEADER_BYTES &&
	       layout->state_size < layout->extended_size && layout->extended_size <= LARGEST_FPU_STATE;
}

static bool write_fpu_state(uint64_t address, size_t bytes, const struct fpu_layout *layout)
{
	_Alignas(64) uint8_t state[LARGEST_FPU_STATE];
	memset(state, 0, bytes);
	fpu_save(state, is_extended(layout) ? layout->features : 0);
	if (is_extended(layout)) {
		uint32_t end = XSTATE_END_MAGIC;
		memcpy(state + FPU_LEGACY_BYTES - sizeof(*layout), layout, sizeof(*layout));
		memcpy(state + layout->state_size, &end, sizeof(end));
		// A handler's changes to the x87 and SSE registers must take effect.
		state[FPU_LEGACY_BYTES] |= 3;
	}
	return guest_copy(as_pointer(address), state, bytes);
}

static bool read_fpu_state(uint64_t address)
{
	_Alignas(64) uint8_t state[LARGEST_FPU_STATE];
	struct fpu_layout layout;
	if (!address) {
		fpu_reset();
		return true;
	}
	if (!guest_copy(state, as_pointer(address), FPU_LEGACY_BYTES))
		return false;
	memcpy(&layout, state + FPU_LEGACY_BYTES - sizeof(layout), sizeof(layout));
	if (is_extended(&layout) && !guest_copy(state, as_pointer(address), layout.state_size))
		return false;
	fpu_restore(state, is_extended(&layout) ? layout.features : 0);
	return true;
}

static void fill_frame(struct signal_frame *frame, const struct thread *thread, uint64_t fpu_state)
{
	const struct pending_signal *pending = &thread->pending;
	*frame = (struct signal_frame){
		.return_address = pending->action.restorer,
		.context = { .flags = UC_RESTORES_SS | (is_extended(&pending->fpu) ? UC_HAS_XSTATE : 0),
			     .stack = thread->alternate_stack,
			     .machine.fpregs = as_pointer(fpu_state),
			     .mask = pending->blocked },
		.info = pending->info,
	};
	greg_t *saved = frame->context.machine.gregs;
	for (unsigned i = 0; i < COUNT_OF(place_in_frame); i++)
		saved[place_in_frame[i]] = (greg_t)thread->context.registers[i];
	saved[REG_RIP] = (greg_t)thread->context.pc;
	saved[REG_EFL] = (greg_t)thread->context.flags;
	saved[REG_CSGSFS] = USER_STACK_SEGMENT | thread->context.code_segment;
	saved[REG_ERR] = (greg_t)pending->error;
	saved[REG_TRAPNO] = (greg_t)pending->trap;
	saved[REG_OLDMASK] = (greg_t)pending->blocked;
	saved[REG_CR2] = (greg_t)pending->cr2;
}

static void enter_handler(struct thread *thread, uint64_t frame)
{
	struct context *context = &thread->context;
	context->registers[RSP] = frame;
	context->registers[RDI] = context->signal;
	context->registers[RSI] = frame + offsetof(struct signal_frame, info);
	context->registers[RDX] = frame + offsetof(struct signal_frame, context);
	context->registers[RAX] = 0;
	context->flags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_TRAP | FLAG_RESUME);
	context->pc = thread->pending.action.handler;
	context->code_segment = CODE_SEGMENT_64;
	fpu_reset();
	if (thread->alternate_stack.ss_flags & KERNEL_SS_AUTODISARM)
		thread->alternate_stack = (stack_t){ .ss_flags = SS_DISABLE };
}

bool signal_frame_push(struct thread *thread)
{
	const struct pending_signal *pending = &thread->pending;
	const stack_t *alternate = &thread->alternate_stack;
	uint64_t sp = thread->context.registers[RSP];
	bool nested = is_on(alternate, sp);
	bool switches = pending->action.flags & SA_ONSTACK && alternate->ss_size && !nested;
	uint64_t top = switches ? (uint64_t)alternate->ss_sp + alternate->ss_size : sp - RED_ZONE_BYTES;
	size_t fpu_bytes = is_extended(&pending->fpu) ? pending->fpu.extended_size : FPU_LEGACY_BYTES;
	uint64_t fpu_state = (top - fpu_bytes) & -64ULL;
	uint64_t address = ((fpu_state - sizeof(struct signal_frame)) & -16ULL) - 8;
	if (!(pending->action.flags & KERNEL_SA_RESTORER) ||
	    ((nested || switches) && !is_within(alternate, address)))
		return false;
	struct signal_frame frame;
	rseq_interrupt(thread);
	fill_frame(&frame, thread, fpu_state);
	if (!write_fpu_state(fpu_state, fpu_bytes, &pending->fpu) ||
	    !guest_copy(as_pointer(address), &frame, sizeof(frame)))
		return false;
	enter_handler(thread, address);
	return true;
}

void signal_frame_read_registers(struct context *context, const greg_t *saved)
{
	for (unsigned i = 0; i < COUNT_OF(place_in_frame); i++)
		context->registers[i] = saved[place_in_frame[i]];
	context->pc = saved[REG_RIP];
	context->code_segment = (uint16_t)saved[REG_CSGSFS] | 3;
	context->flags = (context->flags & ~(uint64_t)PROGRAM_FLAGS) | (saved[REG_EFL] & PROGRAM_FLAGS);
}

bool signal_frame_restore(struct thread *thread, const struct signal_context *saved)
{
	uint64_t sp = thread->context.registers[RSP];
	signal_frame_read_registers(&thread->context, saved->machine.gregs);
	set_alternate_stack(thread, saved->stack, sp);
	return read_fpu_state((uint64_t)saved->machine.fpregs);
}
