// analysis.h: the last stage of the pipeline, where recovered references become results.
//
// An analysis has phases, and a phase has lanes that run at the same time on different cores. Each lane is
// given every batch, one at a time and in order, once all lanes of the phase before have finished it. So
// state that only one lane touches needs no lock, and results do not depend on the number of threads.
//
// To add one, define a struct analysis and give it a row in analysis.c.
#pragma once

#include "simulate/batch.h"

struct locator;
struct profile;
struct sql_value;
struct tally;
struct traced_code;

// An analysis may keep a block of state for each of these. It starts out zeroed.
enum scope { SCOPE_BATCH, SCOPE_THREAD, SCOPE_PROCESS, SCOPE_IMAGE, SCOPE_RUN, SCOPE_COUNT };

// What is counted for each source line, in Cachegrind's order.
enum event { IR, I1MR, ILMR, DR, D1MR, DLMR, DW, D1MW, DLMW, BC, BCM, BI, BIM, EVENT_COUNT };

// The event that counts a step's references. Its misses in the first and the last level follow it.
static inline enum event references_event(const struct cache_step *step)
{
	return step->kind == CACHE_FETCH ? IR : step->kind == CACHE_WRITE ? DW : DR;
}

// Those that the model does not simulate are NULL.
void events_to_sql(const struct model *model, const uint64_t events[EVENT_COUNT], struct sql_value *values);

enum { ANALYSIS_CACHES, ANALYSIS_BRANCHES, ANALYSIS_CURVE, ANALYSIS_DATA, ANALYSIS_CALLS, MAX_ANALYSES };
enum { MAX_PHASES = 5, MAX_LANES = MAX_SLICES };

struct task {
	const struct model *model;
	const struct traced_code *code;
	struct batch *batch;
	unsigned phase, lane;
	void *state[SCOPE_COUNT]; // That of a batch is reused, and is not zeroed again.
};

struct saving {
	const struct model *model;
	const void *state; // The analysis's, for the run.
	const struct tally *tally;
	const uint64_t *totals; // By event.
	struct locator *locator;
	struct profile *profile;
	int64_t run;
};

// A batch with CACHE_UNCOUNTED changes an analysis's model of the machine, but none of its results.
struct analysis {
	unsigned phase_count;
	bool comes_last; // It waits for the others, and reads the outcomes that they leave in the batch.
	// A phase without lanes is skipped. An analysis without any is not wanted in this run.
	unsigned (*lanes)(const struct model *model, unsigned phase);
	size_t (*state_size)(const struct model *model, enum scope scope);
	void (*run)(const struct task *task);

	// Optional. Adds what was found at one site of an image to the events of its source line.
	void (*attribute)(const struct model *model, const void *image_state, uint32_t site,
			  const struct cache_step *step, uint64_t events[EVENT_COUNT]);
	// Optional. Writes, or rewrites, the results that belong to no site.
	void (*save)(const struct saving *saving);
	// Optional. Zeroes what was found at an image's first `sites`.
	void (*forget)(void *image_state, uint32_t sites);
	// Optional. The results that belong to no site are kept as they are, or go back to what was last
	// kept.
	void (*checkpoint)(void *run_state, bool keeps);
	// Optional. Frees what a state points to.
	void (*release)(void *state, enum scope scope);
};

extern const struct analysis cache_hierarchy, branch_prediction, miss_curve, data_analysis, call_graph;
extern const struct analysis *const analyses[MAX_ANALYSES];

// One scope's state for each analysis; NULL where there is none.
struct states {
	void *of[MAX_ANALYSES];
};

struct states states_create(const struct model *model, enum scope scope);
void states_destroy(struct states *states, const struct model *model, enum scope scope);
