// frame_pointer.h: finds rbp for a thread of which only rsp and rip are known, as /proc tells of a blocked
// one.
#pragma once

#include "unwind/code_map.h"

// Sets rbp, if the frame needs it and the stack shows where it points. `place` is within the frame's
// function.
void frame_pointer_recover(struct code_map *map, const struct stack_copy *stack, struct registers *registers,
			   struct code_address place, bool is_innermost);
