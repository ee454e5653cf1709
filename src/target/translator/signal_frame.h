// signal_frame.h: the frames and the alternate stack of the program's signal handlers, as Linux has them.
#pragma once

#include "target/translator/thread.h"

#include <ucontext.h>

#define USER_STACK_SEGMENT 0x002b000000000000 // In its place in REG_CSGSFS.

// Pushes a frame for the pending signal and points the thread at its handler. False if it does not fit.
bool signal_frame_push(struct thread *thread);

// rt_sigreturn. False, with nothing changed, if a signal must be delivered first.
bool signal_frame_pop(struct thread *thread);

long signal_frame_sigaltstack(struct thread *thread, const uint64_t arguments[6]);

// Takes the general registers, flags and pc from a kernel's context.
void signal_frame_read_registers(struct context *context, const greg_t *saved);
