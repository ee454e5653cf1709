// walk.h: unwinds a sample into the call stack that the program would have had without tare.
#pragma once

#include "follow/follower.h"
#include "unwind/code_map.h"
#include "unwind/language.h"
#include "unwind/sample.h"

// The stack's frames are put in `room`.
struct call_stack walk_sample(struct follower *follower, struct code_map *map, const struct sample *sample,
			      struct stack_frame room[static MOST_FRAMES]);

// For languages.

struct walk {
	struct follower *follower;
	struct code_map *map;
	const struct sample *sample;
	struct registers registers;
	bool after_call; // rip is a return address, which may already be the next function's first byte
	bool innermost;
	struct call_stack stack;
};

// A stack that has no more room ends as [truncated].
void walk_push(struct walk *walk, struct stack_frame frame);
// The step that no language takes: by the unwind tables, or else by the frame pointer.
enum step walk_step_natively(struct walk *walk, struct code_address place);
