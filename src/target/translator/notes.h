// notes.h: tells the collector what the program's memory is for, in order with the thread's records.
//
// Each does nothing unless the run charges misses to data. The thread may stop and start recording meanwhile.
#pragma once

#include "target/translator/thread.h"

void notes_write(struct thread *thread, enum cache_note_kind kind, uint64_t start, uint64_t size);

// After mmap or mremap has succeeded.
void notes_mapping(struct thread *thread, long number, const uint64_t arguments[6], uint64_t address);
void notes_main_stack(struct thread *thread);

// The modules that have been added to the image since the last call. True if there were any.
bool notes_new_modules(struct thread *thread);
