// witness.h: tells a signal sent to tare alone from one sent to its whole process group.
//
// The first must be passed on; the second reached the program already. Nothing in a signal says which it was,
// so an idle process stands in the group and reports what it receives. It ends when tare does.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct witness {
	pid_t pid;
	int reports;
	double seen_at[NSIG];
};

// The caller has `signals` blocked.
struct error *witness_start(struct witness *witness, const sigset_t *signals);
// Whether it has just received the signal too. Waits a moment for its word.
bool witness_saw(struct witness *witness, int signal);
void witness_stop(struct witness *witness);
