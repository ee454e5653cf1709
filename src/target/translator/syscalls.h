// syscalls.h: makes the program's system calls, standing in for the kernel where they would show or
// disturb the translator.
#pragma once

#include "target/translator/thread.h"

// The pc follows the syscall instruction. It is moved back if a signal must be delivered first.
void syscalls_run(struct thread *thread);
