// holder.h: runs a command, and holds each process under it for an instant when it calls exec or exits.
//
// That is how a check finds the program among a tool's processes, however it was started, and reads what the
// kernel forgets at exit. It takes a seccomp filter and no ptrace, so the tool may be a tracer itself. The
// filter costs other system calls nothing but the test. Without root it denies setuid programs their
// privilege.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct launch {
	const char *path;
	char *const *arguments;
	int streams[3]; // its standard input, output and error
	const sigset_t *signal_mask;
	enum { HOLD_EXECS, HOLD_EXITS, HOLD_THREAD_EXITS } holds; // each with those before it
};

struct held_call {
	enum { CALL_EXEC, CALL_EXIT, CALL_THREAD_EXIT } kind;
	pid_t tid;
	int status;               // of an exit
	int folder;               // of an exec: the descriptor that `path` is relative to, or AT_FDCWD
	uint64_t path, arguments; // and addresses in the caller
	uint64_t id;
};

struct holder {
	int calls; // readable when holder_next() has something
	pid_t pid; // leads a process group of its own; 0 until it is known
	bool ended;
	int status;  // after holder_close(): as from wait()
	int errnum;  // once ended: why it could not be started, or 0
	bool missed; // a signal interrupted a held call, which may then have failed with EINTR

	struct launch launch;
	pthread_t thread;
	pid_t thread_id;
	sem_t ready;
	uint64_t last_id;
};

struct error *holder_start(struct holder *holder, const struct launch *launch);
// False if there is nothing to release after all.
bool holder_next(struct holder *holder, struct held_call *call);
void holder_release(struct holder *holder, const struct held_call *call);
// Once it has ended. Processes that outlive it are looked after for as long as they run.
void holder_close(struct holder *holder);
