// frame_pointer.h: finds rbp for a thread of which only rsp and rip are known, as /proc tells of a blocked
// one.
#pragma once

#include "unwind/walk.h"

// Sets the walk's rbp, if the frame at `address` needs it and the stack shows where it
// points. `address` is within the frame's function.
void frame_pointer_recover(struct walk *walk, struct image_code *code, uint64_t address);
