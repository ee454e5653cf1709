// signals.h: the signals of the tare process itself.
//
// Users and job schedulers send signals to a program, not knowing that tare stands in front of it.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#include "base/error.h"

// From here on, a page of a mapped file that has been cut short reads as zeros, where it would end tare by
// SIGBUS.
void signals_survive_truncation(void);

// From here to its end, no signal that can be caught ends tare. `*queue` is readable while one waits; it is
// never closed. Those that waited from before are dropped.
struct error *signals_take(int *queue);
// Whether those of job control wait in the queue too, or stop tare.
void signals_take_stops(bool takes);
// False if none waits. Leaves out what tare brought on itself, such as SIGPIPE or its own limit of CPU time.
bool signals_next(struct signalfd_siginfo *info);
// As tare was given it, and as programs must be.
const sigset_t *signals_original_mask(void);

bool signal_asks_to_end(int number);
bool signal_asks_to_stop(int number);
// Whether one that asks to end has been taken, or waits.
bool signals_asked_to_end(void);
