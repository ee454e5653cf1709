// code_cache.h: finds, makes, links and drops the translations that all threads share.
#pragma once

#include "target/translator/thread.h"

// Held across a fork, so that the child gets the cache in one piece.
extern struct lock translation_lock;

// Call while fs is still the translator's own.
bool code_cache_init(void);

// The address space that it takes, beside the store's.
size_t code_cache_bytes(void);

// Returns the code for the thread's pc, translated if need be. `link` is then made to lead there, or
// indirect branches are if it is EXIT_LOOKUP. The thread must be recording.
//
// NULL if the instruction there must run natively, or, with *full set, if the cache must be flushed first.
const uint8_t *code_cache_find(struct thread *thread, uint32_t link, bool *full);

// Drops every translation and starts a new image, unless another thread just has.
void code_cache_flush(struct thread *thread);

// Drops the translations of a range whose contents or protection may change.
void code_cache_forget(uint64_t start, uint64_t length);

// The same for what comes from a file. If it `is_aliased` by a shared mapping, stores may change it too.
void code_cache_forget_file(uint64_t inode, bool is_aliased);

// Drops a trace that found its own bytes changed.
void code_cache_drop(uint32_t trace);
