// coverage.h: adds up a function's calls over all processes where probes saw only some of them, and says what
// was not counted. Call these with the follower's lock held.
#pragma once

#include "collect/probes/client.h"

// One function in all the spaces that have been added.
struct function_coverage {
	struct planned_module *planned;
	const struct symbol *symbol;
	struct range seen; // where the probes can say how many calls there were
	double seen_s;     // the samples of that time
	double watched_s;  // and its CPU time
	double other;      // calls that they counted elsewhere
	bool is_partial;
};

// Zero-initialised it is empty.
struct coverage {
	struct map functions; // by symbol
	struct map exempt;    // by planned module: the spaces among `blind` that had it all the time
	unsigned blind;       // spaces that missed a library or a child
	unsigned missed_forks;
};

// A space that has ended.
void coverage_add(struct coverage *coverage, const struct client *client, const struct levels *levels);

struct completion {
	struct module *module;
	const struct symbol *symbol;
	struct range calls; // but for `low`, NAN if samples cannot tell
};

typedef VEC(struct completion) completions_t;

// For each function whose threads' counts are not the whole, with the spaces that still run.
completions_t coverage_complete(const struct coverage *coverage, const struct client *client,
				bool trusts_samples);
// What the budget has left uncounted, in one line; or NULL.
char *coverage_describe(const struct coverage *coverage, const struct client *client);
void drop_coverage(struct coverage *coverage);
