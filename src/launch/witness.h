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
	struct {
		int times; // that tare has not yet asked about
		double at;
	} seen[NSIG];
};

// After signals_take().
struct error *witness_start(struct witness *witness);
// Whether it has received the signal too, which tare had by `time`. Waits until a moment after that for its
// word.
bool witness_saw(struct witness *witness, int signal, double time);
void witness_stop(struct witness *witness);
