// functions.h: which JavaScript function a frame or a piece of machine code is of, as its row in the profile.
//
// A sample is read some milliseconds late. By then the closure in a frame may have been collected, and
// another may lie there. So a function is told by its code or its bytecode, which last much longer.
#pragma once

#include "unwind/code.h"
#include "unwind/v8/heap.h"

// Start with the first two.
struct v8_functions {
	struct v8_heap heap;
	struct codebook *book;
	struct map rows;        // by the address of a SharedFunctionInfo, or of its bytecode
	struct map places;      // by the address of an instruction: a struct optimised_place
	spans_t code;           // each with its function's row for an origin, or 0
	struct map line_starts; // by script
};

struct optimised_place {
	uint32_t function;  // 0 if the code is of another kind
	uint32_t frameless; // outside the function's frame: how far above rsp the caller's stack starts
};

struct optimised_place v8_optimised_at(struct v8_functions *functions, uint64_t address);
// From the slots of a frame; 0 if it cannot be told. `bytecode` is any word in an optimised one.
int64_t v8_function_of_frame(struct v8_functions *functions, uint64_t closure, uint64_t bytecode);
// Addresses are used again, sooner or later.
void v8_forget_addresses(struct v8_functions *functions);
void drop_v8_functions(struct v8_functions *functions);
