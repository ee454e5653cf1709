// interruption.h: what a stop does to a system call, and how that is kept from the program.
#pragma once

#include "patch/freeze.h"

// Whether a thread that sleeps in this call would start its timeout again if it were stopped.
bool interruption_would_show(long number, const uint64_t arguments[static 6]);
// Arranges for a call that the stop has made fail to start again.
void interruption_restart(struct frozen_thread *thread);
// Arranges for a transfer that it has cut short to go on.
void interruption_finish(struct frozen_thread *thread, uint64_t transfer_gate);
