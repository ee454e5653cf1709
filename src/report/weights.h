// weights.h: what a call stack can weigh in an export.
#pragma once

#include "profile/profile.h"

enum unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

struct weight {
	const char *name; // the view _weight_NAME has its rows: thread (may be NULL), stack, samples, value
	const char *description;
	enum unit unit;
	const char *slices; // the view that has it over time, like _timeline_slices; may be NULL
	const char *lack;   // what to say of a profile that has none
};

// The first is the default. The last has no name.
extern const struct weight weights[];

// `sql` reads the weight's rows as `weighed`. Fails if there are none.
struct error *weight_query(struct profile *profile, const struct weight *weight, const char *sql,
			   sqlite3_stmt **query);
