// supervisor.h: runs a command, and holds the processes under it for an instant, so that a check can find the
// program among them and count it from its exec to its end. There are two methods.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "launch/check_socket.h"

struct launch {
	const char *path;
	char *const *arguments;
	strings_t *environment;
	int streams[3];    // its standard input, output and error
	bool is_recording; // the command is `tare record`
	bool spares_exits; // does not hold them, and does without what is read there
};

struct held_call {
	enum {
		CALL_EXEC,
		CALL_EXIT,
		CALL_THREAD_EXIT,
		CALL_PROGRAM_EXEC, // known to start the program
		CALL_REAPED,       // that process is gone
	} kind;
	pid_t tid;
	int status;               // of an exit or a reaping: as from wait()
	int folder;               // of CALL_EXEC: the descriptor that `path` is relative to, or AT_FDCWD
	uint64_t path, arguments; // and addresses in the caller
	struct rusage usage;      // of a reaping
	uint64_t id;
	bool strands_threads; // an exit that would end only its own thread
};

struct supervisor {
	int calls; // readable when next() has something
	pid_t pid; // leads a process group of its own; 0 until it is known
	bool ended;
	int status;  // once ended: as from wait()
	int errnum;  // once ended: why it could not be started, or 0
	bool missed; // a signal interrupted a held call, which may then have failed with EINTR

	// The method's own.
	struct launch launch;
	pthread_t thread;
	pid_t thread_id;
	sem_t ready;
	uint64_t last_id;
	int other_end;
};

struct holding {
	struct error *(*start)(struct supervisor *supervisor, const struct launch *launch);
	// False if there is nothing to release after all.
	bool (*next)(struct supervisor *supervisor, struct held_call *call);
	void (*release)(struct supervisor *supervisor, const struct held_call *call);
	// Once it has ended.
	void (*close)(struct supervisor *supervisor);
};

// Holds every exec and exit, however the process was started. It takes a seccomp filter and no ptrace, so a
// tool may be a tracer itself. The filter costs other system calls nothing but the test. Without root it
// denies setuid programs their privilege. Processes that outlive the command are looked after until they end.
extern const struct holding filter_holding;
// Why that cannot work here, or NULL.
struct error *filter_holding_check(void);

// Works anywhere, but only if tare is the program's parent: the command is the program, or `tare record`.
extern const struct holding parent_holding;
