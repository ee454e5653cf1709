// slow_calls.h: where a thread leaves its slowest calls, until tare takes them.
//
// Either side claims a place by changing its state, and the other then leaves it alone. With no place free, a
// call takes that of the shortest.
#pragma once

#include <stdint.h>

enum { SLOW_PLACES = 16, SLOW_STACK_SIZE = 16384 };

enum slow_state { SLOW_FREE, SLOW_CLAIMED, SLOW_FILLED };

struct slow_place {
	uint32_t state;
	uint32_t slot;
	int64_t ticks;
	uint64_t end_ticks;
	uint64_t sp, rbp; // as at the function's entry
	uint32_t stack_size;
	int32_t tid; // 0 for the block's
};

struct slow_places {
	struct slow_place places[SLOW_PLACES];
	uint8_t stacks[SLOW_PLACES][SLOW_STACK_SIZE]; // from `sp` up
};
