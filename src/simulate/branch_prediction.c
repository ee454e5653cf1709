// Cachegrind's branch predictors, a pair for each thread: two-bit counters chosen by the latest outcomes and
// the branch's address, and for indirect branches the last target. Returns are taken to be predicted.
#include "simulate/analysis.h"

#include <string.h>

enum { HISTORY_BITS = 7, COUNTERS = 1 << (HISTORY_BITS + BRANCH_ADDRESS_BITS), TARGETS = 512 };

struct predictors {
	uint8_t counters[COUNTERS];
	uint64_t targets[TARGETS];
	uint32_t history;
};

static unsigned lanes(const struct model *model, unsigned phase)
{
	return model->branch_sim;
}

static size_t state_size(const struct model *model, enum scope scope)
{
	return scope == SCOPE_THREAD  ? sizeof(struct predictors)
	       : scope == SCOPE_IMAGE ? CACHE_MAX_STEPS * sizeof(uint64_t)
				      : 0;
}

// The simulated mispredictions are just the ones that would trip this loop, so it has no branch.
static size_t predict_branches(struct predictors *predictors, const struct batch *batch,
			       uint32_t *restrict wrong)
{
	static const uint8_t next_counter[4][2] = { { 0, 1 }, { 0, 2 }, { 1, 3 }, { 2, 3 } };
	uint32_t history = predictors->history;
	size_t wrong_count = 0;
	for (size_t i = 0, count = batch->branch_count; i < count; i++) {
		uint32_t event = batch->branches[i], taken = event & 1;
		uint8_t *counter =
			&predictors->counters[history % (1 << HISTORY_BITS) << BRANCH_ADDRESS_BITS |
					      (event >> 1) % (1 << BRANCH_ADDRESS_BITS)];
		unsigned state = *counter;
		*counter = next_counter[state][taken];
		wrong[wrong_count] = i;
		wrong_count += state >> 1 ^ taken;
		history = history * 2 + taken;
	}
	predictors->history = history;
	return wrong_count;
}

static void run(const struct task *task)
{
	struct predictors *predictors = task->state[SCOPE_THREAD];
	uint64_t *mispredictions = task->state[SCOPE_IMAGE];
	struct batch *batch = task->batch;
	bool counts = !(batch->origin.flags & CACHE_UNCOUNTED);
	batch->mispredicted_count = predict_branches(predictors, batch, batch->mispredicted);
	for (size_t i = 0; counts && i < batch->mispredicted_count; i++)
		mispredictions[batch->branches[batch->mispredicted[i]] >> (BRANCH_ADDRESS_BITS + 1)]++;
	for (const struct jump_event *jump = batch->jumps; jump < batch->jumps + batch->jump_count; jump++) {
		uint64_t *predicted = &predictors->targets[jump->pc % TARGETS];
		bool is_wrong = batch->jumps_mispredicted[jump - batch->jumps] = *predicted != jump->target;
		mispredictions[jump->site] += is_wrong & counts;
		*predicted = jump->target;
	}
}

static void attribute(const struct model *model, const void *image_state, uint32_t site,
		      const struct cache_step *step, uint64_t events[EVENT_COUNT])
{
	const uint64_t *mispredictions = image_state;
	if (step->kind == CACHE_FETCH && step->flags & CACHE_BRANCHES)
		events[step->flags & CACHE_INDIRECT ? BIM : BCM] += mispredictions[site];
}

static void forget(void *image_state, uint32_t sites)
{
	memset(image_state, 0, sites * sizeof(uint64_t));
}

const struct analysis branch_prediction = {
	.phase_count = 1,
	.lanes = lanes,
	.state_size = state_size,
	.run = run,
	.attribute = attribute,
	.forget = forget,
};
