// counters.h: where a thread counts the runs of paths when only instructions are wanted.
//
// Counting takes no lock, so a running thread has a bank of counters to itself. Counts only add up, so any
// thread of the image may take that bank next.
#pragma once

#include "target/translator/thread.h"

// False if memory is short.
bool counters_init(void);

// Forgets the banks of the image before, and maps the first while the channel's file is sure to be in reach.
void counters_new_image(void);

// Unless they are `wanted`, or if there is no bank, gives counters that nobody reads.
uint64_t *counters_take(struct thread *thread, bool wanted);
void counters_release(struct thread *thread);
