// sharing.h: estimates how often a line would move between the cores of the threads that use it.
//
// Threads arrive a chunk at a time, so the order of their references is not known. Two threads that are both
// computing are taken to alternate on a line as often as they can: each write of one is paired with a
// reference of the other. If one of them is in a system call, the line moves once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

struct line_use {
	uint64_t address, pc;
	uint64_t bytes; // A bit for each 64th of the line.
	uint32_t object;
	bool writes;
};

// One thread's turn on a line.
struct line_side {
	uint32_t thread, window;
	uint64_t read, written;
	float unpaired[2]; // Reads, then writes.
	struct line_use latest[2];
};

enum { SHARING_LINE_BITS = 15 };

// One process's. Zeroed, it is ready.
struct sharing {
	struct map
		threads; // Of those that have run: the latest window, and above it whether it is computing.
	struct shared_line {
		uint64_t line;
		uint32_t turns;
		struct line_side sides[2]; // The latest first.
	} lines[1 << SHARING_LINE_BITS];
};

struct line_move {
	float moves;
	bool is_true; // They have bytes in common.
	struct line_use other;
};

// Call for each chunk. One that `is_full` was cut short by no system call.
void sharing_note_thread(struct sharing *sharing, uint32_t thread, uint32_t window, bool is_full);

// For a reference in the thread's window, which stands for `weight`. `moves` is 0 if it moves nothing.
struct line_move sharing_refer(struct sharing *sharing, uint32_t thread, uint32_t window, uint64_t line,
			       const struct line_use *use, float weight);
