// analysis.h: the last stage of the pipeline, where recovered references become results.
//
// An analysis has phases, and a phase has lanes that run at the same time on different cores. Each lane is
// given every batch, one at a time and in order, once all lanes of the phase before have finished it. So
// state that only one lane touches needs no lock, and results do not depend on the number of threads.
//
// To add one, define a struct analysis and give it a row in analysis.c.
#pragma once

#include "simulate/batch.h"

struct profile;

// An analysis may keep a block of state for each of these. It starts out zeroed.
enum scope { SCOPE_BATCH, SCOPE_THREAD, SCOPE_PROCESS, SCOPE_IMAGE, SCOPE_RUN, SCOPE_COUNT };

// What is counted for each source line, in Cachegrind's order.
enum event { IR, I1MR, ILMR, DR, D1MR, DLMR, DW, D1MW, DLMW, BC, BCM, BI, BIM, EVENT_COUNT };

enum { MAX_ANALYSES = 3, MAX_PHASES = 5, MAX_LANES = MAX_SLICES };

struct task {
	const struct model *model;
	const struct batch *batch;
	unsigned phase, lane;
	void *state[SCOPE_COUNT]; // That of a batch is reused, and is not zeroed again.
};

struct analysis {
	unsigned phase_count;
	// A phase without lanes is skipped. An analysis without any is not wanted in this run.
	unsigned (*lanes)(const struct model *model, unsigned phase);
	size_t (*state_size)(const struct model *model, enum scope scope);
	void (*run)(const struct task *task);

	// Optional. Adds what was found at one site of an image to the events of its source line.
	void (*attribute)(const struct model *model, const void *image_state, uint32_t site,
			  const struct cache_step *step, uint64_t events[EVENT_COUNT]);
	// Optional. Writes, or rewrites, the results that belong to no site.
	void (*save)(const struct model *model, const void *run_state, const uint64_t totals[EVENT_COUNT],
		     struct profile *profile, int64_t run);
};

extern const struct analysis cache_hierarchy, branch_prediction, miss_curve;
extern const struct analysis *const analyses[MAX_ANALYSES];

// One scope's state for each analysis; NULL where there is none.
struct states {
	void *of[MAX_ANALYSES];
};

struct states states_create(const struct model *model, enum scope scope);
void states_destroy(struct states *states, const struct model *model, enum scope scope);
