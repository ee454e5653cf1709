// source.h: one kind of measurement. collect/NAME/source.c defines NAME_source, which registers it.
//
// Calls come from the thread that runs session->loop, to which a source adds its own descriptors and timers.
// Any but `open` may be NULL. Sources know follow/, govern/ and unwind/, and never each other.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "follow/events.h"

struct call_stack;
struct look;
struct process;
struct sample;
struct session;
struct thread;

// A row of `tare list events`. `unavailable` is the reason, or NULL.
typedef void event_visitor(void *context, const char *name, const char *description, const char *unavailable);

struct source {
	const char *name;
	// Before the program exists: checks the options, and may change session->environment and ->arguments.
	// Leaving `*state` NULL means that there is nothing to do, and no other call follows.
	struct error *(*open)(struct session *session, void **state);
	// session->root exists: held before its exec or, if options->pid is set, already running.
	struct error *(*attach)(void *state);
	// Where tare's agent follows the program: a thread has stopped at its exec, under ptrace. This one
	// call comes from the main thread, and must be quick.
	void (*at_exec)(void *state, pid_t pid);
	void (*task_event)(void *state, enum task_event event, struct thread *thread);
	void (*thread_added)(void *state, struct thread *thread); // to session->tasks, which is still at it
	void (*catch_up)(void *state);                            // see session_catch_up()
	void (*sampled)(void *state, const struct sample *sample,
			const struct call_stack *stack); // of CPU time
	void (*looked)(void *state, const struct look *look);
	// The row of the function that allocated the block that holds the address, or 0 if that is not known.
	int64_t (*find_allocator)(void *state, const struct process *process, uint64_t address);
	int64_t (*find_wait)(void *state, const struct thread *thread); // see session_find_wait()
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
