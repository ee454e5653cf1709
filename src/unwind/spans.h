// spans.h: address ranges in which a newer one hides whatever it overlaps. Zero-initialised it is empty.
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct span {
	uint64_t start, end;
	uint64_t origin; // these two stay as they are when the span is trimmed
	void *owner;
};

typedef VEC(struct span) spans_t;

void spans_cover(spans_t *spans, struct span span);
// The same for each in turn, without the time that many out of order would take.
void spans_cover_all(spans_t *spans, const struct span *list, size_t count);
const struct span *spans_find(const spans_t *spans, uint64_t address);
