// calls.h: from a system call that blocks, and its arguments, to the cause of the wait.
#pragma once

#include "collect/waits/descriptors.h"
#include "collect/waits/variables.h"

// What is remembered of objects. Start with { .variables.session = session }.
struct wait_objects {
	struct descriptors descriptors;
	struct variables variables;
};

// `function` is the linker name of the one that made the call, or "".
struct cause cause_of_call(struct wait_objects *objects, const struct thread *thread,
			   const struct blocked_call *call, const char *function);
void drop_wait_objects(struct wait_objects *objects);
