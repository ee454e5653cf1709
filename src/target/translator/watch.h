// watch.h: follows the calls of the functions that the collector has marked: allocators, and those that
// toggle collection.
//
// The program's stack stays as it is. A trace that starts a marked function leaves the code cache first. The
// call is over once an indirect branch finds the stack pointer above its frame, be that a return, an
// exception or a longjmp.
#pragma once

#include "target/translator/thread.h"

// Starts with no calls.
void watch_reset(struct thread *thread);
// The pc is the start of a marked function. Its trace lets the thread pass the next time.
void watch_enter(struct thread *thread, uint16_t module);
void watch_leave(struct thread *thread);
