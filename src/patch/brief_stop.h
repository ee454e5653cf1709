// brief_stop.h: stops one running thread for an instant, unnoticed, to look at it.
//
// For the main thread only. A thread has one tracer, so whoever else in tare would trace it calls
// brief_stop_finish() first. A process has one such stop under way at a time: an exec waits for the tracer of
// the other threads, and ptrace waits for an exec.
#pragma once

#include "patch/frozen_thread.h"

struct brief_stop {
	pid_t pid, tid;
	void (*look)(void *context, const struct frozen_thread *thread); // while it stands still
	void (*done)(void *context); // once it has been let go, or has died
	void *context;
	uint64_t *cave; // the process's, which starts as 0
};

// False if the thread cannot be traced now. Waits for at most `patience`; a thread that needs longer, as one
// that is waiting for a core does, is looked at when brief_stop_on_status() is told of its stop.
bool brief_stop_start(struct brief_stop brief_stop, double patience);
// Given any thread's wait status: false unless that concerns only such a stop.
bool brief_stop_on_status(pid_t tid, int status);
// Waits for the one of this process or thread, or for 0 of all. False if it is still under way.
bool brief_stop_finish(pid_t id);
// For any of tare's threads: whether one was under way at or after that time, by clock_now().
bool brief_stop_may_have_held(pid_t tid, double since);
// Calls nobody back from here on.
void brief_stop_abandon_all(void);
