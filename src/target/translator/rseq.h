// rseq.h: restartable sequences, which the kernel cannot provide since it sees only translated addresses.
//
// A thread runs translated code only while it holds the number of its processor. Losing that number to
// another thread counts as preemption, so no two critical sections with one number overlap.
#pragma once

#include "target/translator/thread.h"

long rseq_register(struct thread *thread, const uint64_t arguments[6]);

// Call before a recording thread enters translated code. It may wait, and may move the pc to an abort
// handler.
void rseq_resume(struct thread *thread);

// Whether the thread may go on without rseq_resume().
bool rseq_is_settled(const struct thread *thread);

// Gives the number up, if the thread holds it.
void rseq_release(struct thread *thread);

// Aborts the critical section that the thread is in, if any.
void rseq_interrupt(struct thread *thread);
