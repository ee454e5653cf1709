// clone.h: starts threads and processes that are translated from their first instruction.
#pragma once

#include "target/translator/thread.h"

// clone, clone3, fork or vfork. It returns twice only if the child has its own copy of memory.
long clone_run(struct thread *thread, long number, const uint64_t arguments[6]);
