// frozen_thread.h: one thread that tare traces: the wait for its stop, and its state while it stands still.
#pragma once

#include <sys/user.h>

#include "launch/proc.h"

// A thread that does not stop within this is deep in the kernel, and may be waiting for tare.
#define STOP_PATIENCE_S 0.25

// The kernel's own results for an interrupted call.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

struct frozen_thread {
	pid_t pid, tid;
	uint64_t *cave;                    // where that was last found in the process, or 0
	int signal;                        // that it was about to take
	struct user_regs_struct registers; // changes take effect at the thaw
	double asleep_since;               // in a call with a timeout; 0 if that is not known
};

// Whether it stands after a `syscall` instruction that the kernel will run again.
bool will_restart_syscall(const struct frozen_thread *thread);

// The child of a vfork runs the same code, and its parent cannot stop.
bool is_starting_process(const struct blocked_call *call);
// The status of its stop, or 0. It neither waits nor reaps.
int frozen_poll(pid_t tid, bool *is_gone);
// Waits for its next stop, and gives the status; or 0 if it has not come, or if it has died, and then it is
// not reaped.
int frozen_wait(pid_t tid, double patience);
