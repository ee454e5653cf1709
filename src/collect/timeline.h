// timeline.h: what each thread did when, in a bounded number of slices. Zero-initialised it is empty.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// A thread's room grows with the length of the run, from the first number to the second.
enum { FIRST_SLICES_PER_THREAD = 512, SLICES_PER_THREAD = 4096, MOST_SLICES = 65536 };

struct slice {
	int64_t thread, stack;
	double start, end, cpu_s;
};

struct timeline {
	VEC(struct slice) slices;
	size_t sealed;     // slices below this index stay as they are, until thinning sets it back to 0
	struct map latest; // by thread: the index of its last slice
	double grain;      // neighbours that fit in this time become one
	uint64_t random;
};

// The thread ran, or waited, for `period` up to `time`. Each thread's samples come in order.
void timeline_add(struct timeline *timeline, int64_t thread, int64_t stack, double time, double period);
// Seals the new slices, and runs the statement, a literal, on each: thread, stack, start, length and `cpu_s`,
// in microseconds. If none was sealed, the table must be emptied first.
void timeline_write(struct timeline *timeline, struct profile *profile, const char *insert);
void drop_timeline(struct timeline *timeline);
