// sde_pattern.h: which events the patterns given with -e select. libsde and tare must agree on that.
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

// What a recorder adds to its name: its count, then its quartiles in order.
static const char *const sde_recorder_suffixes[] = { ":CNT", ":MIN", ":Q1", ":MED", ":Q3", ":MAX" };

enum { SDE_RECORDER_PARTS = sizeof(sde_recorder_suffixes) / sizeof(*sde_recorder_suffixes) };

// Real names hold brackets, so a pattern also matches itself.
static inline bool sde_pattern_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

// `patterns` is a run of strings that ends with an empty one.
static inline bool sde_patterns_match(const char *patterns, const char *name)
{
	for (const char *pattern = patterns; *pattern; pattern += strlen(pattern) + 1)
		if (sde_pattern_matches(pattern, name))
			return true;
	return false;
}
