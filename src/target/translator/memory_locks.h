// memory_locks.h: mlockall for the program's memory alone.
//
// The translator's would not fit under RLIMIT_MEMLOCK, and with privileges would take most of a gigabyte.
#pragma once

#include "target/translator/thread.h"

long memory_locks_lock_all(struct thread *thread, const uint64_t arguments[6]);
