// walk.h: unwinds a sample into the call stack that the program would have had without tare.
#pragma once

#include "follow/follower.h"
#include "unwind/code_map.h"
#include "unwind/sample.h"

// The stack's frames are put in `room`.
struct call_stack walk_sample(struct follower *follower, struct code_map *map, const struct sample *sample,
			      struct stack_frame room[static MOST_FRAMES]);
