// freeze.h: holds all the threads of a running process still for a moment, and makes one of them work for
// tare.
//
// Code that has run is changed only this way. A blocked system call goes on
// afterwards, but one that the kernel will not resume (epoll_wait, sigtimedwait) starts its timeout again.
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/vec.h"

struct frozen_thread {
	pid_t tid;
	int signal;                        // that it was about to take
	struct user_regs_struct registers; // changes take effect at the thaw
};

struct frozen {
	pid_t pid;
	int memory; // /proc/PID/mem, once all threads stand still; else -1
	VEC(struct frozen_thread) threads;
};

// Thaw it with drop_frozen(), also if this fails.
struct error *freeze(pid_t pid, struct frozen *frozen);
void drop_frozen(struct frozen *frozen);

// Whether it stands after a `syscall` instruction that the kernel will run again.
bool will_restart_syscall(const struct frozen_thread *thread);

// Runs code from `start`, with `number` in rax and six arguments as for a system call, until it has made the
// system call that ends at `end`. Gives that call's result. The thread's registers and red zone are kept.
struct error *frozen_run(struct frozen *frozen, uint64_t start, uint64_t end, long number,
			 const uint64_t arguments[static 6], long *result);
