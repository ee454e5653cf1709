// traced_code.h: the collector's side of one image: its paths, their recovery code, and all that was
// counted at its sites.
#pragma once

#include "simulate/analysis.h"

#include <pthread.h>

// Each simulation thread counts on its own.
struct executions {
	uint64_t paths[CACHE_MAX_PATHS];
	uint64_t steps[CACHE_MAX_STEPS]; // Only those that may make any number of references each time.
};

struct traced_code {
	uint32_t id;
	int fd;                          // The channel's file.
	const struct cache_image *image; // Shared with the program, so never trusted.
	struct states states;
	struct executions *executions[MAX_SIMULATION_THREADS + 1];
	struct executions *uncounted; // Nobody reads these, so all threads share them.
	uint64_t *forgotten;          // By path: the part of the banks' counts that no longer counts.
	struct compiler *compiler;    // NULL if paths are only interpreted.
	unsigned processes;           // That use it now.
};

// `fd` is the channel's file. NULL if the image cannot be mapped, or a limit on memory leaves no room for it.
struct traced_code *traced_code_create(const struct model *model, int fd, uint32_t id);
// Also gives the image's memory back.
void traced_code_destroy(struct traced_code *code, const struct model *model);

static inline uint32_t traced_code_path_count(const struct traced_code *code)
{
	return MIN(atomic_load(&code->image->path_count), CACHE_MAX_PATHS);
}

static inline uint32_t traced_code_step_count(const struct traced_code *code)
{
	return MIN(atomic_load(&code->image->step_count), CACHE_MAX_STEPS);
}

// How often each of the first `count` paths has run. The caller frees it.
uint64_t *traced_code_runs(const struct traced_code *code, const struct model *model, uint32_t count);
// Counts from zero again. No simulation may be going on.
void traced_code_forget(struct traced_code *code, const struct model *model);

// Copies a path; false if there is none of that id, or its steps are out of bounds.
static inline bool traced_code_path(const struct traced_code *code, uint32_t id, struct cache_path *path)
{
	*path = *(const volatile struct cache_path *)&code->image->paths[id % CACHE_MAX_PATHS];
	return id < CACHE_MAX_PATHS && path->slot_count && path->step_count &&
	       path->first_step <= (uint32_t)CACHE_MAX_STEPS - path->step_count;
}
