// child.h: the program as tare's child: started in two steps, given its signals once each, and reaped.
//
// From child_create() on tare takes its signals through the loop, and stops whenever the program does. The
// program starts with the signal mask and dispositions that tare was given. One child at a time; create it
// before any thread.
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "launch/loop.h"
#include "launch/witness.h"

struct child {
	pid_t pid;
	bool ended;
	int status;          // once ended: as from wait()
	struct rusage usage; // once ended: with the descendants that it waited for
	int interrupted_by;  // the last signal that was meant to end the program, or 0

	// Called with the wait status of any traced thread that stops or ends.
	void (*on_trace_event)(void *context, pid_t tid, int status);
	void *trace_context;

	struct loop *loop;
	int signals, gate, exec_report, check_socket;
	int stopped_by;
	bool stopped_while_traced;
	struct timer stopping;
	pid_t waker;
	struct witness witness;
};

// Forks a process that waits, so that counters or a tracer can be attached before it runs anything.
struct error *child_create(struct child *child, struct loop *loop, const char *path, char *const *arguments,
			   strings_t *environment);
// Stands in for child_create() when tare attaches to a process that is not its child. Nothing is passed on or
// reaped: a signal that would end tare sets `ended` instead.
struct error *child_stand_in(struct child *child, struct loop *loop);
// Lets it run the program, and fails if it cannot.
struct error *child_release(struct child *child);
// Kills it if it was never released. Safe on a zeroed struct.
void child_destroy(struct child *child);

// The CPU time of the program and of the descendants that it waited for; 0 until it has ended.
double child_cpu_seconds(const struct child *child);

// A wait status as a shell reports it: 128 + N for signal N.
int shell_status(int wait_status);
