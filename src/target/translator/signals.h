// signals.h: gives the program its signals, with its own registers in the handler's context.
//
// The real handler only notes a signal, blocks the others and asks the thread to leave the code cache,
// which it does at the next trace. A fault leaves at once. The dispatcher then builds the frame that the
// kernel would have built. The real mask is the program's at all other times.
#pragma once

#include "target/translator/thread.h"

static inline uint64_t signal_bit(int signal)
{
	return 1ULL << (signal - 1);
}

// Takes over the inherited dispositions, and catches faults whatever those are.
void signals_init(struct process *process);

// Around an exec, which keeps ignored signals ignored only if the kernel knows that they are.
void signals_before_exec(const struct process *process);
void signals_after_failed_exec(const struct process *process);

// Blocks every signal and gives the previous mask. False, with nothing changed, if one awaits delivery.
bool signals_block_all(struct thread *thread, uint64_t *previous);
void signals_set_mask(uint64_t mask);

// Delivers context.signal, or ends the process as that signal would.
void signals_deliver(struct thread *thread);

// rt_sigreturn. False, with nothing changed, if a signal must be delivered first.
bool signals_return(struct thread *thread);

// Queues a SIGSEGV for something that the translator did on the program's behalf.
void signals_raise_fault(struct thread *thread, uint64_t address);

// Runs one instruction outside the code cache. Any signal that it causes is left for delivery.
void signals_step(struct thread *thread);

long signals_sigaction(struct thread *thread, const uint64_t arguments[6]);
