// interruption.h: what a stop does to a system call, and how that is kept from the program.
//
// The kernel restarts most calls unnoticed. Others would fail, fall short or start their timeout again: the
// thread does what is left of those in the code cave. Should a signal's handler run first, the call ends as
// that signal would have ended it.
#pragma once

#include "launch/proc.h"
#include "patch/frozen_thread.h"

// From best to worst.
enum stop_effect {
	STOP_RESUMED,  // by the kernel
	STOP_REPAIRED, // by tare
	STOP_SHOWS,
};

// On a thread that sleeps in this call, if the start of any timeout can be found.
enum stop_effect interruption_effect(long number);

// Whether the call has set a signal mask of its own, which a stop takes off for a moment.
bool has_own_mask(const struct blocked_call *call);

// Reads the registers of a thread that has stopped with this status. They are those of the program's own
// call, about to start again if the stop has made it fail. False if the thread is gone.
bool interruption_begin(struct frozen_thread *thread, int status);
// Sets the thread up to go on from those registers, and gives the ones that it has for that.
struct user_regs_struct interruption_prepare(const struct frozen_thread *thread);
// The same, and lets it go.
void interruption_end(const struct frozen_thread *thread);
