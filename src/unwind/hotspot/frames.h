// frames.h: steps over one frame of HotSpot's generated code.
//
// A thread can be caught while a frame is half built. Such a step is a guess until the frames above bear it
// out; if they do not, the stack ends where the guess began.
#pragma once

#include "unwind/hotspot/sites.h"
#include "unwind/walk.h"

struct java_frames {
	struct vm_moment moment;
	struct java_sites sites;
	size_t sure_depth; // of the stack before the guess
	int doubt;         // how many more frames have to bear it out
};

// The walk's rip is in the code cache.
enum step java_frames_step(struct java_frames *frames, struct walk *walk);
void java_frames_finish(struct java_frames *frames, struct walk *walk);
