// narrow_samples.h: adds samples, waits and CPU time up anew, once narrowing.h has dropped other threads'
// rows.
#pragma once

#include "profile/profile.h"

struct span {
	double from, until;
};

// Those that it brings up to date. The list ends with NULL.
extern const char *const tables_of_samples[];

// Within a span, which may be NULL, they come from the timeline's slices.
struct error *narrow_samples(struct profile *profile, const struct span *span, bool splits_processes);
