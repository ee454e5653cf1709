// reader.h: reads where and why a thread is blocked, through /proc and without disturbing it.
//
// The thread can wake at any moment. What was read counts only if it has had no timeslice since.
#pragma once

#include "collect/waits/calls.h"
#include "collect/waits/sites.h"

// Start with { .sites.session = session, .objects.variables.session = session }.
struct wait_reader {
	struct sites sites;
	struct wait_objects objects;
	struct map by_registers; // the wait that a thread with the same rsp and rip was in; NULL if there are
				 // several
	uint8_t *stack;
	bool was_refused;
};

// One thread's files, open while it is looked at often. Start with { thread, -1, -1 }.
struct task_files {
	struct thread *thread;
	int clocks_fd, call_fd;
	size_t stack_size; // that it has taken to unwind
};

struct wait_observation {
	struct scheduler_clocks clocks;
	bool is_same;      // it has not left the wait that it was in when its clocks were `last`
	struct wait *wait; // unless `is_same`; NULL if it is not blocked
	pid_t joined;      // see struct cause
};

// `last` is NULL if it was in none. False if the thread is gone.
bool wait_reader_observe(struct wait_reader *reader, struct task_files *files,
			 const struct scheduler_clocks *last, struct wait_observation *observation);
void task_files_close(struct task_files *files);
void drop_wait_reader(struct wait_reader *reader);
