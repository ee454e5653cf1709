// windows.h: chooses the stretches of a thread's records in which every reference is looked at.
//
// A window is four chunks' worth. The first only warms up, and the last only lets the lines that were fetched
// be used up. Windows start back to back, and then come at random and ever longer distances.
#pragma once

#include <stdint.h>

enum window_part { WINDOW_NONE, WINDOW_WARM_UP, WINDOW_MIDDLE, WINDOW_END };

struct window_place {
	enum window_part part;
	uint32_t number; // Of the thread's latest window, from 1.
	float weight;    // How many like it this one stands for.
};

// Zeroed, it is at a thread's start.
struct windows {
	uint64_t bytes, start; // Of records: so far, and before the window at hand.
	uint32_t finished;
	uint64_t random;
};

// Places the thread's next chunk.
struct window_place windows_advance(struct windows *windows, uint32_t chunk_bytes);
