// site.h: where a jump to a trampoline can go, and which instructions it then displaces.
//
// Before a module runs, a jump may cover several instructions. While threads run, a patch can always be taken
// out; but it can be put back only if it covers a single instruction, since a thread could be
// between two. A function whose entry allows only the first kind gets a second site a little further in.
#pragma once

#include "patch/survey.h"

enum {
	LONG_JUMP = 5,
	SHORT_JUMP = 2,
	ATOMIC_BLOCK =
		32, // an unaligned 8-byte store within one of these is atomic on every x86-64 processor
};

struct site {
	uint64_t address;
	uint64_t island;    // padding that holds the long jump, if the site has room only for a short one
	uint16_t moved;     // bytes of instructions that the trampoline runs itself
	uint16_t code_size; // what they take there
	uint8_t instructions;
	bool removable, replaceable;
	bool moves_end;  // so that it needs no jump back
	bool moves_call; // which unbalances the processor's return predictor
};

static inline unsigned site_patch_size(const struct site *site)
{
	return site->island ? SHORT_JUMP : LONG_JUMP;
}

// Each of these reserves the bytes that it will overwrite.

// At `address`, the function's start or just past a runtime's stack check. Gives the reason if there is none.
const char *site_at_entry(struct survey *survey, uint64_t address, struct address_range function,
			  unsigned traits, struct site *site);
// A replaceable one that runs once in every call, for use after the entry's patch is gone.
bool site_within(struct survey *survey, const struct site *entry, struct address_range function,
		 struct site *site);
// Over straight-line instructions that the caller has checked, from `start` to `end`.
bool site_over(struct survey *survey, uint64_t start, uint64_t end, struct site *site);
