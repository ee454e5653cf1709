// narrowing.h: cuts an opened profile down, in memory, to some processes, threads or a span of time.
//
// Every view and export then honours the choice without knowing of it. It works from the schema: a table is
// cut by its references to `thread` and `process`, and by a column named time_s or start_s. One that has none
// to go by is withheld, and a query that reads it fails with the reason.
#pragma once

#include "profile/profile.h"

struct narrowing {
	strings_t processes; // ids, or globs over any part of a command line
	strings_t threads;   // ids, or globs over a whole name
	double from, until;  // seconds into each run; an `until` of 0 is its end
};

static inline bool narrowing_has_span(const struct narrowing *narrowing)
{
	return narrowing->from > 0 || narrowing->until > 0;
}

static inline bool narrowing_is_set(const struct narrowing *narrowing)
{
	return narrowing->processes.count || narrowing->threads.count || narrowing_has_span(narrowing);
}

// `*pooled` is how many threads had to be left out because their rows do not tell them apart.
struct error *profile_narrow(struct profile *profile, const struct narrowing *narrowing, int64_t *pooled);
void drop_narrowing(struct narrowing *narrowing);
