// signal_frame.h: the frames and the alternate stack of the program's signal handlers, as Linux has them.
#pragma once

#include "target/translator/thread.h"

#include <ucontext.h>

#define USER_STACK_SEGMENT 0x002b000000000000 // In its place in REG_CSGSFS.

enum { KERNEL_SA_RESTORER = 0x04000000, KERNEL_SS_AUTODISARM = (int)(1U << 31) };

// What a handler's return leaves at the top of the stack.
struct signal_context {
	uint64_t flags, link;
	stack_t stack;
	mcontext_t machine;
	uint64_t mask;
};

// Pushes a frame for the pending signal and points the thread at its handler. False if it does not fit.
bool signal_frame_push(struct thread *thread);

// Puts back all but the mask. False if the floating-point state cannot be read.
bool signal_frame_restore(struct thread *thread, const struct signal_context *saved);

long signal_frame_sigaltstack(struct thread *thread, const uint64_t arguments[6]);

// Takes the general registers, flags and pc from a kernel's context.
void signal_frame_read_registers(struct context *context, const greg_t *saved);
