// steps.h: what the steps of a path say.
#pragma once

#include <stdbool.h>

#include "wire/cache_channel.h"

static inline bool step_is_vector(const struct cache_step *step)
{
	return step->kind != CACHE_FETCH && step->flags & (CACHE_MASK_BITS | CACHE_MASK_SIGNS);
}

static inline bool step_is_repeated(const struct cache_step *step)
{
	return step->kind == CACHE_FETCH && step->flags & CACHE_REPEATED;
}

// Only this one can be an indirect branch.
static inline unsigned path_last_fetch(const struct cache_path *path, const struct cache_step *steps)
{
	unsigned position = path->step_count - 1;
	while (position > 0 && steps[position].kind != CACHE_FETCH)
		position--;
	return position;
}

// The last step of the instruction whose fetch is at `position`.
static inline unsigned path_last_access(const struct cache_path *path, const struct cache_step *steps,
					unsigned position)
{
	while (position + 1 < path->step_count && steps[position + 1].kind != CACHE_FETCH)
		position++;
	return position;
}

// Whether the conditional branch at `position` in the path was taken.
static inline bool path_takes(const struct cache_path *path, const struct cache_step *step, unsigned position)
{
	bool leaves = path->leaves_trace && position + 1 == path->step_count;
	return leaves != !!(step->flags & CACHE_FOLLOWS_TAKEN);
}
