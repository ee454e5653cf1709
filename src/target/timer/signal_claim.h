// signal_claim.h: shares one signal with the program, which sees and gets its own disposition as it set it.
#pragma once

#include <signal.h>

// Few programs use it, and by default it is ignored: a tick that outlives the handler harms nothing.
#define TIMER_SIGNAL SIGURG

#define EXPORTED __attribute__((visibility("default")))

typedef void signal_handler(int number, siginfo_t *info, void *context);

void signal_claim(signal_handler *handler);
// For a signal that was not a tick: does what the program asked for.
void signal_pass_on(siginfo_t *info, void *context);
