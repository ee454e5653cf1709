// sandbox.h: applies the seccomp rules that the program sets to its own system calls, not the translator's.
#pragma once

#include "target/translator/thread.h"

// Whether this process or an ancestor under the translator has set a filter.
extern bool sandbox_has_filter;

// As seccomp or prctl.
long sandbox_call(struct thread *thread, long number, const uint64_t arguments[6]);

// Kills the process if strict mode forbids the call.
void sandbox_enforce_strict(const struct thread *thread, long number);
