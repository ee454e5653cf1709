// stack_use.h: follows the stack pointer through a function, to see whether it looks at return addresses.
//
// A timed call returns through a stub, so such a function must not be timed. One linear pass, which errs
// towards "it looks": that costs a timing, while the opposite would change what the program does.
#pragma once

#include "base/vec.h"
#include "x86/skim.h"

struct stack_use {
	bool touches_return_address; // or has none, or switches stacks
	bool walks_frames;           // it follows frame pointers to its callers' return addresses

	// Depths are bytes pushed since the entry.
	int32_t depth, body_depth, frame_pointer_depth;
	bool guessed, copied_frame_pointer, chased_pointer, read_second_word;
	VEC(int32_t) depth_at; // by offset: from branches that lead there
};

// Reuses the memory of the last function. Release it with vec_free(&use->depth_at).
void stack_use_begin(struct stack_use *use, size_t function_size);
void stack_use_step(struct stack_use *use, const struct instruction *instruction, size_t offset);
