// toggle.h: puts patches in and takes them out, in a process whose threads stand still.
#pragma once

#include "patch/freeze.h"
#include "patch/trampoline.h"

struct toggle {
	const struct plan *plan;
	struct place place;
	uint32_t patch;
	bool wanted; // in
	bool is_done;
	void *owner;
};

typedef VEC(struct toggle) toggles_t;

// Sorts them, and makes each change that is safe. Bytes that are neither the file's nor the patch's are left
// alone. A split site stays out if a thread sleeps within it, or a signal has interrupted one there, and
// always if the process `parks_threads` where tare cannot see them.
void toggles_apply(toggles_t *toggles, struct frozen *frozen, bool parks_threads);
// Restores the padding that held their long jumps, for patches that are out, unless a handler will return
// there.
void toggles_clear_islands(const toggles_t *toggles, struct frozen *frozen);
