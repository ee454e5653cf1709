// rseq.h: restartable sequences, which the kernel cannot provide since it sees only translated addresses.
//
// A thread runs translated code only while it holds the number of its processor. Losing that number to
// another thread counts as preemption, so no two critical sections with one number overlap. The numbers are
// a process's own until it shows a critical section. Then it shares them with the run's other such processes.
#pragma once

#include "target/translator/plan.h"
#include "target/translator/thread.h"

long rseq_register(struct thread *thread, const uint64_t arguments[6]);

// Call before a recording thread enters translated code. It may wait, and may move the pc to an abort
// handler.
void rseq_resume(struct thread *thread);

// Whether the thread may go on without rseq_resume().
bool rseq_is_settled(const struct thread *thread);

// Gives the number up, if the thread holds it.
void rseq_release(struct thread *thread);

// In the child of a fork.
void rseq_keep_only(const struct thread *thread);

// Aborts the critical section that the thread is in, if any.
void rseq_interrupt(struct thread *thread);

// Call while the threads are paused.
void rseq_preempt_all(void);

// Call before a trace is emitted. If rseq_needs_flush() then, the code cache must be flushed first.
void rseq_look_for_sections(const struct thread *thread, const struct plan *plan);
bool rseq_needs_flush(void);
// Call during a flush.
void rseq_note_flush(void);

// If so, no thread may stay in translated code for long: another process cannot ask it to leave.
bool rseq_shares_numbers(void);
