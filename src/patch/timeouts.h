// timeouts.h: the timeouts that the kernel forgets when a stop interrupts their system call.
#pragma once

#include "base/map.h"
#include "launch/proc.h"

enum timeout_kind {
	TIMEOUT_NONE,
	TIMEOUT_MILLISECONDS,
	TIMEOUT_TIMESPEC,
	TIMEOUT_OF_SOCKET,
	TIMEOUT_OPAQUE // tare cannot shorten it
};

struct timeout {
	enum timeout_kind kind;
	double seconds;
	int argument; // that holds it; for a socket, the event that the call waits for
};

struct timeout timeout_of(pid_t pid, int memory, const struct blocked_call *call);

struct sleep {
	double since; // by clock_now(); 0 if the kernel does not tell
	long count;   // of the thread's sleeps
};

// Of a thread that is asleep. `clocks` starts empty, and remembers how each core's clock runs. To find that
// out the caller moves to that core for a moment.
struct sleep sleep_of(pid_t pid, pid_t tid, struct map *clocks);
// Once the thread has been stopped: whether that is what ended the sleep.
bool sleep_lasted(pid_t tid, struct sleep sleep);

// What nanosleep(&time, &time) was asked for. A stop puts there what is left, and the program may use it
// again.
struct request {
	uint64_t address; // 0 for any other call
	struct timespec time;
	struct sleep sleep;
};

struct request request_of(pid_t tid, int memory, const struct blocked_call *call);
// Once the thread has been stopped. Only if no handler can end the call, after which the rest would be right.
void request_restore(pid_t tid, int memory, const struct request *request);
