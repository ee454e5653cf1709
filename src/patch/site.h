// site.h: where a jump to a trampoline can go, and which instructions it then displaces.
//
// No branch and no return leads into the bytes that a site overwrites, but for the first. If a call is among
// the displaced instructions it is the last, and the patch is itself a call that ends where that one did: so
// the stack, the return predictor and a shadow stack all get the program's own return address.
#pragma once

#include <sys/param.h>

#include "patch/code_scan.h"

enum { LONG_JUMP = 5, SHORT_JUMP = 2, LONGEST_PATCH = 15 };

#define REACH 0x7f000000ULL // of a jump, or of an operand
#define LOWEST 0x100000ULL  // area: a null pointer with an offset must still fault

// A trampoline reaches a module up to here. Only very large arrays lie beyond.
static inline uint64_t near_end(const struct image *image)
{
	const uint64_t largest_area = 64 << 20;
	return MIN(image->high, image->low + REACH - largest_area);
}

struct site {
	uint64_t address;
	uint64_t island; // padding that holds the long jump, if the site has room only for a short one
	uint16_t moved;  // bytes of instructions that the trampoline runs itself
	uint8_t size;    // bytes overwritten
	bool is_call;
	// Branches among the moved instructions lead into the patch, so theirs must not run again.
	bool is_loop;
	bool is_split;    // a thread can stand within those bytes, or in that loop
	bool keeps_flags; // at an entry: the code from there on may read them before it writes them
};

// A function, and what the scan found in it.
struct host {
	struct address_range range;
	unsigned traits;
};

// Each of these reserves the bytes that it will overwrite.

// At `address`, the function's start or just past a runtime's stack check. Gives the reason if there is none.
const char *site_at_entry(struct code_scan *scan, uint64_t address, struct host host, struct site *site);
// One that is not split, and runs once in every call: from `address` on, in the function's first block.
bool site_in_prologue(struct code_scan *scan, uint64_t address, struct host host, struct site *site);
// One that takes in the `ret` at `starts[0]`. The others are the straight-line instructions before it, latest
// first. It starts at the earliest of them if `prefers_earliest`, and if it can.
bool site_at_exit(struct code_scan *scan, const uint64_t *starts, size_t count, bool prefers_earliest,
		  struct host host, struct site *site);
// One that starts at `address`, within a function.
bool site_from(struct code_scan *scan, uint64_t address, struct host host, struct site *site);
// Over straight-line instructions that the caller has checked, from `start` to `end`.
bool site_over(struct code_scan *scan, uint64_t start, uint64_t end, struct site *site);
