// dispatch.h: the loop that runs a thread, from one stay in the code cache to the next.
#pragma once

#include "target/translator/thread.h"

// Runs the program from the thread's context. Call it on the thread's own stack.
_Noreturn void dispatch(struct thread *thread);
