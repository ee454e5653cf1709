// selection.h: which functions the user's patterns choose. docs/record.md has the rules.
#pragma once

#include "base/map.h"
#include "binary/symbols.h"
#include "collect/groups.h"
#include "collect/options.h"

#define STRIPPED_NOTICE "%s is stripped: only its exported functions and its libraries can be probed"

struct pattern {
	const char *text;
	char *module;     // a glob, or NULL
	const char *name; // a glob
	const struct group *group;
	struct pattern *same_name;  // the next in its chain in `by_name`
	struct pattern *same_start; // and in `by_start`
	bool matched;
};

struct pattern_set {
	VEC(struct pattern) patterns;
	// A list may have thousands, so no name is tried against them all.
	struct map by_name;     // all, by the hash of their name
	struct map by_start;    // globs and groups, by the hash of the plain text that they start with
	uint64_t start_lengths; // a bit for each length of those
};

struct selection {
	struct pattern_set includes, excludes;
	pthread_mutex_t lock;
	VEC(struct image *) seen; // for suggestions
	struct image *image;      // the one being chosen from
	bool is_runtime;
};

// The options must outlive it.
struct error *selection_init(struct selection *selection, const struct record_options *options);
void drop_selection(struct selection *selection);

// Whether every function is excluded, whatever the program.
bool selection_is_empty(const struct selection *selection);
// False if, judging by its name, none of the module's functions can be chosen.
bool selection_may_choose(const struct selection *selection, const struct image *image);
// A flag for each of its symbols, or NULL for none. The image must outlive the selection. From any thread.
bool *selection_choose(struct selection *selection, struct image *image);
// The same for a function of a profile, by the name that it has there. No module counts as a runtime.
bool selection_keeps(struct selection *selection, const char *shown, const char *module, const char *path);
// A message, with near names, for each pattern that has matched nothing. Exclusions are judged only if it
// `has_seen_all` modules.
strings_t selection_complaints(const struct selection *selection, bool has_seen_all);
