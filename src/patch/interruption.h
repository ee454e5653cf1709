// interruption.h: what a stop does to a system call, and how that is kept from the program.
#pragma once

#include "patch/freeze.h"

// Whether a thread that sleeps in this call would start its timeout again if it were stopped.
bool interruption_would_show(long number, const uint64_t arguments[static 6]);
// Arranges for a call that the stop has ended early to go on.
void interruption_hide(struct frozen_thread *thread, uint64_t transfer_gate);
