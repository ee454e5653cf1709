// code_changes.h: the system calls that can change code, whose translations must then be dropped.
//
// Each makes the program's call and returns its result. Stores are left to the traces' own checks.
#pragma once

#include "target/translator/thread.h"

// mmap, munmap, mprotect, mremap, madvise, shmat and their kin.
long code_changes_map(struct thread *thread, long number, const uint64_t arguments[6]);

// write, sendfile and their kin: to a file that is mapped as code, or to /proc/PID/mem.
long code_changes_write(struct thread *thread, long number, const uint64_t arguments[6]);

long code_changes_ptrace(struct thread *thread, const uint64_t arguments[6]);
long code_changes_membarrier(struct thread *thread, const uint64_t arguments[6]);

// Drops what other processes may have written to since the last call.
void code_changes_catch_up(void);
