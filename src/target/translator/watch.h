// watch.h: follows the calls of the functions that the collector has marked: allocators, and those that
// toggle collection.
//
// The program's stack stays as it is. A trace that starts a marked function leaves the code cache first. The
// call is over once an indirect branch finds the stack pointer above its frame, be that a return, an
// exception or a longjmp.
#pragma once

#include "wire/cache_image.h"

#include <stdbool.h>

struct thread;

enum { MAX_WATCHED = 64 };

struct watched_call {
	struct cache_mark mark; // Less what does not apply to this call.
	uint64_t sp, return_address;
	uint64_t bytes, first_argument;
	bool on_alternate_stack;
};

// Outermost first.
struct watched_calls {
	unsigned count;
	struct watched_call items[MAX_WATCHED];
};

// NULL unless a marked function starts at `pc`.
const struct cache_mark *watch_find_mark(uint16_t module, uint64_t pc);

// Starts with no calls.
void watch_reset(struct thread *thread);
// The pc is the start of a marked function. Its trace lets the thread pass the next time.
void watch_enter(struct thread *thread, uint16_t module);
void watch_leave(struct thread *thread);
