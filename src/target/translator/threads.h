// threads.h: the list of the program's threads. It adds and removes them, and pauses them all.
#pragma once

#include "target/translator/thread.h"

void threads_init(void);

// A thread with an id and nothing else set, or NULL if memory is short.
struct thread *threads_add(struct process *process);

// For a thread that never ran, or has gone without threads_exit.
void threads_remove(struct thread *thread);
_Noreturn void threads_exit(struct thread *thread, long status);

// The list only grows, so it may be walked without a lock. Check `in_use`.
struct thread *threads_first(void);

// In a forked child: forgets all the others, and makes this one the only thread of a new process.
void threads_keep_only(struct thread *thread, uint32_t thread_id, uint32_t process_id);

// Pausing waits until no other thread is recording, and keeps them so. The caller must not be recording
// or hold a lock. With a process, it applies only to that one's threads, which are about to be ended: so
// one that is stuck, as in a page fault, is not waited for long.
void threads_pause(struct process *only);
void threads_resume(void);

// Sets `recording`, after waiting out any pause.
void threads_join_recorders(struct thread *thread);
