// sandbox.h: applies the program's rules on system calls to its own calls, and not to the translator's.
#pragma once

#include "target/translator/thread.h"

// Whether this process or an ancestor under the translator has set a seccomp filter.
extern bool sandbox_has_filter;

// As seccomp or prctl.
long sandbox_call(struct thread *thread, long number, const uint64_t arguments[6]);

// For a call that the translator answers itself: whether a filter refuses it, and with what result.
bool sandbox_refuses(struct thread *thread, long number, const uint64_t arguments[6], long *result);

// If the rules forbid the call, it sends their signal and gives false.
bool sandbox_admits(const struct thread *thread, int number);
