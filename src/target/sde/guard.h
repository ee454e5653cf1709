// guard.h: calls the producer's code on tare's behalf, and survives it.
//
// Without tare, a callback might never have been called. At exit it may find its data freed, or wait
// for a lock that the exiting thread holds. The program must end as it would have all the same.
//
// Threads: one call at a time; others wait. The program's signal handlers are back in place afterwards.
#pragma once

#include "wire/sde.h"

#define GUARD_PATIENCE_NS UINT64_C(1000000000)

// SDE_SETTLED if the function returned; otherwise SDE_FAULTED or SDE_TIMED_OUT. After a few time-outs
// it calls nothing more.
enum sde_entry_state sde_guard_call(void (*function)(void *), void *argument, uint64_t patience_ns);

void sde_guard_after_fork(void);
