// allocator_call.h: what an allocator's entry point does, and where its arguments are.
#pragma once

#include <stdint.h>

// Those that release memory have its address as their first argument.
enum allocator_action { ALLOCATES, REALLOCATES, FREES, MAPS, REMAPS, UNMAPS };

enum { NO_ARGUMENT = 0xff };

union allocator_call {
	struct {
		uint8_t action;
		uint8_t size, count; // the arguments, from 0, whose product is the size that is asked for
		uint8_t is_indirect; // it gives 0 for success, and the block by way of its first argument
	};
	uint32_t bits;
};
