// inspector.h: reads what a sampled thread cannot copy itself, while it waits: a deep stack, Python's frames,
// or its process's mappings. That must not wait for the recorder, so the channel's listener does it.
#pragma once

#include "follow/follower.h"
#include "unwind/python/reader.h"

// Each part may be empty.
struct inspection {
	VEC(uint8_t) stack;
	struct python_stack *python;
	struct mappings mappings;
};

// Start with the first field.
struct inspector {
	struct follower *follower;
	struct map spaces;
};

struct inspection *inspect(struct inspector *inspector, const struct heap_stack *asker);
void drop_inspection(struct inspection **inspection);
void drop_inspector(struct inspector *inspector);
