// contents.h: writes what recorders and counting sets hold to the profile.
#pragma once

#include "collect/sde/publisher.h"
#include "collect/session.h"

// Zero-initialised it is ready.
struct contents {
	size_t values, containers; // written so far; both are limited
	struct map ordered;        // by row in `counter`: the names of recorders that have quartile events
	bool incomplete;
};

// Once the publisher has ended.
void contents_write(struct contents *contents, struct session *session, const struct publisher *publisher);
// After the last publisher: adds the quartiles of the whole run to the counters.
void contents_finish(struct contents *contents, struct session *session, const char *patterns);
void drop_contents(struct contents *contents);
