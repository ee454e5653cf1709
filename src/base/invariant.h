// invariant.h: checks what a header promises, in every build. For the tare process only.
//
// A broken one is a bug of tare's, so it ends tare rather than let it report a wrong figure or write to the
// program. The program runs on, and the last saved profile stays. Never state one of what a program or a file
// can choose: that gets an error.
#pragma once

#include <errno.h>
#include <pthread.h>

_Noreturn void invariant_fail(const char *file, int line, const char *condition);

#define INVARIANT(condition)                                                                                 \
	(__builtin_expect(!!(condition), 1) ? (void)0 : invariant_fail(__FILE__, __LINE__, #condition))

// It cannot tell by which thread.
#define INVARIANT_LOCKED(mutex) INVARIANT(pthread_mutex_trylock(mutex) == EBUSY)
