// mixed_stack.h: makes one stack of a thread's native frames and its Python frames.
#pragma once

#include "unwind/python/reader.h"
#include "unwind/walk.h"

// A native frame of the interpreter's file, which the walk has set aside.
struct interpreter_frame {
	struct stack_frame frame;
	size_t position;     // how many of the walk's frames are inside it
	uint64_t sp, end;    // its part of the native stack
	bool is_evaluator;   // the function that runs Python code
	bool is_interpreter; // rather than a library, or a program, that it was linked with
	size_t runs;         // so many Python frames
};

typedef VEC(struct interpreter_frame) interpreter_frames_t;
typedef VEC(struct stack_frame) stack_frames_t;

struct mixed_stack {
	interpreter_frames_t natives; // innermost first
	stack_frames_t others, folded;
};

// Rewrites the walk's stack, and empties `natives`. Without Python frames, or with ones that do not fit,
// [Python] stands for the interpreter's.
void mixed_stack_build(struct mixed_stack *mixed, struct walk *walk, const struct python_stack *python);
void drop_mixed_stack(struct mixed_stack *mixed);
