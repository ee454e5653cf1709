// recovery.h: turns the records of a chunk back into references.
//
// Cold paths are interpreted, and hot ones get code of their own. Records may hold anything: each slot
// that a step can name lies within the chunk, and an unknown path ends it.
#pragma once

#include "simulate/traced_code.h"

struct recovery {
	struct traced_code *code;
	const uint64_t *next, *end;
	struct cache_origin origin;
	struct window_place window;
	bool is_full_chunk;
	uint64_t elements_done; // Of the repeated instruction at `next`.
	bool damaged;
};

// Refills the batch. Returns false if it filled up before the records ran out; then call again.
bool recover(struct recovery *recovery, const struct model *model, unsigned worker, struct batch *batch);
