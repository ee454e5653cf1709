// x86_prologue.h: how large the frame of a function with a frame pointer is, by its code.
#pragma once

#include "binary/image.h"
#include "binary/ranges.h"

struct frame_layout {
	uint64_t least_size; // from rsp to rbp
	bool is_dynamic;     // aligned or enlarged by an unknown amount, or without a known prologue
};

// When the function has come as far as `address`.
struct frame_layout x86_frame_layout(const struct image *image, struct address_range function,
				     uint64_t address);
