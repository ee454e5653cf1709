// source.h: one kind of measurement. collect/NAME/source.c defines NAME_source, which registers it.
//
// Every call comes from the event loop's thread, and any but `open` may be NULL. The program may be waiting
// on the loop, so no call may block; a source adds its own descriptors and timers to session->loop.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct session;
struct thread;

// Told as they happen, where tare's agent follows the program; else only the first process's start and end
// are.
enum task_event {
	PROCESS_STARTED,  // by fork; a process's main thread has no THREAD_STARTED
	PROCESS_EXECUTED, // a new program is mapped and waits to start
	MODULES_CHANGED,  // a library was just mapped, or is about to be unmapped; the thread waits
	PROCESS_LEAVING,  // about to exit or exec; the thread waits, and memory can still be read
	PROCESS_ENDED,
	THREAD_STARTED, // told by the next heartbeat, so it may have ended already
	THREAD_ENDED,
};

// A row of `tare list events`. `unavailable` is the reason, or NULL.
typedef void event_visitor(void *context, const char *name, const char *description, const char *unavailable);

struct source {
	const char *name;
	// Before the program exists: checks the options, and may change session->environment and ->arguments.
	// Leaving `*state` NULL means that there is nothing to do, and no other call follows.
	struct error *(*open)(struct session *session, void **state);
	// session->root exists: held before its exec or, if options->pid is set, already running.
	struct error *(*attach)(void *state);
	// Where tare's agent follows the program: a thread has stopped at its exec, under ptrace.
	void (*at_exec)(void *state, pid_t pid);
	void (*task_event)(void *state, enum task_event event, struct thread *thread);
	void (*catch_up)(void *state); // see session_catch_up()
	// Every 5 to 50 ms. Charges its cost with budget_charge().
	void (*beat)(void *state);
	// Brings its rows of session->profile up to date: every second or so, and `last` after the program
	// ends.
	void (*flush)(void *state, bool last);
	void (*close)(void *state);
	// Without a session. `program` is a NULL-terminated command, which may be empty.
	struct error *(*list_events)(char *const *program, event_visitor *visit, void *context);
};

// NULL-terminated.
extern const struct source *const sources[];
