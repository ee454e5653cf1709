// suggest.h: finds the names nearest to a misspelt one.
#pragma once

#include <stddef.h>

enum { SUGGESTIONS = 3 };

// Start with { .wanted = name }, offer every candidate, then ask for the text.
struct suggester {
	const char *wanted;
	size_t count;
	struct suggestion {
		char name[128];
		size_t distance;
	} nearest[SUGGESTIONS];
	char text[512];
};

void suggester_offer(struct suggester *suggester, const char *candidate);
// "; did you mean a, b or c?", or "" if nothing came near.
const char *suggester_text(struct suggester *suggester);
