// Cachegrind's caches: I1 and D1 for each thread, and a last level that a process's threads share.
//
// The sets of every level are dealt out to slices, which never touch each other's lines. Only a split
// reference ties two together: if either half misses L1 both go to the last level, and it is one miss at
// most. So the two levels are separate phases, each followed by one that sees all slices' misses.
#include <string.h>

#include "simulate/analysis.h"
#include "simulate/lru.h"

enum phase { DEAL, FIRST_LEVEL, GATHER, LAST_LEVEL, SETTLE, PHASE_COUNT };

// Each entry may bring along a half that the filter dropped.
enum { MOST_GATHERED = 2 * BATCH_REFERENCES };

// One slice's share of some addresses. With a single slice there is no need of it.
struct share {
	_Alignas(64) size_t count;
	uint32_t indices[MOST_GATHERED];
	uint8_t missed[MOST_GATHERED + LRU_OUTCOME_SLACK];
};

struct slice {
	struct share of[LEVEL_COUNT];
};

struct batch_state {
	// What goes to the last level, in program order. The second half of a reference follows its first.
	size_t gathered;
	uint64_t addresses[MOST_GATHERED];
	uint32_t entries[MOST_GATHERED]; // In the batch, and SITE_AFTER_FIRST_HALF for a second half.
	uint8_t missed_again[MOST_GATHERED + LRU_OUTCOME_SLACK];

	struct slice slices[];
};

// Most of the high halves stay untouched, and so take no memory.
struct miss_counts {
	uint32_t low[CACHE_MAX_STEPS], high[CACHE_MAX_STEPS];
};

struct image_state {
	struct miss_counts first_level, last_level;
};

// The references that one level sees.
struct stream {
	const uint64_t *addresses;
	uint8_t *missed;
	size_t count;
};

static unsigned lanes(const struct model *model, unsigned phase)
{
	if (!model->cache_sim)
		return 0;
	return phase == DEAL                                 ? model->slices > 1
	       : phase == FIRST_LEVEL || phase == LAST_LEVEL ? model->slices
							     : 1;
}

static size_t state_size(const struct model *model, enum scope scope)
{
	switch (scope) {
	case SCOPE_BATCH:
		return sizeof(struct batch_state) + model->slices * sizeof(struct slice);
	case SCOPE_THREAD:
		return model->slices *
		       (lru_size(model->levels[LEVEL_I1]) + lru_size(model->levels[LEVEL_D1]));
	case SCOPE_PROCESS:
		return model->slices * lru_size(model->levels[LEVEL_LL]);
	case SCOPE_IMAGE:
		return sizeof(struct image_state);
	default:
		return 0;
	}
}

static struct lru *cache_of(const struct task *task, enum cache_level level)
{
	const struct model *model = task->model;
	char *caches = task->state[level == LEVEL_LL ? SCOPE_PROCESS : SCOPE_THREAD];
	if (level == LEVEL_D1)
		caches += model->slices * lru_size(model->levels[LEVEL_I1]);
	struct lru *lru = (struct lru *)(caches + task->lane * lru_size(model->levels[level]));
	if (!lru->ways)
		lru_init(lru, model->levels[level], model->plain);
	return lru;
}

static struct stream stream_of(const struct task *task, enum cache_level level)
{
	struct batch *batch = task->batch;
	struct batch_state *state = task->state[SCOPE_BATCH];
	if (level == LEVEL_I1)
		return (struct stream){ &batch->addresses[BATCH_DATA], &batch->outcomes[BATCH_DATA],
					batch->fetch_count };
	if (level == LEVEL_D1)
		return (struct stream){ batch->addresses, batch->outcomes, batch->data_count };
	return (struct stream){ state->addresses, state->missed_again, state->gathered };
}

static void deal(const struct task *task, enum cache_level level)
{
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct stream stream = stream_of(task, level);
	unsigned slices = task->model->slices, shift = task->model->slice_shift;
	uint32_t *ends[MAX_SLICES];
	for (unsigned s = 0; s < MAX_SLICES; s++)
		ends[s] = state->slices[s % slices].of[level].indices;
	for (size_t i = 0; i < stream.count; i++)
		*ends[stream.addresses[i] >> shift & (slices - 1)]++ = i;
	for (unsigned s = 0; s < slices; s++)
		state->slices[s].of[level].count = ends[s] - state->slices[s].of[level].indices;
}

static void simulate(const struct task *task, enum cache_level level)
{
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct stream stream = stream_of(task, level);
	struct share *share = &state->slices[task->lane].of[level];
	if (task->model->slices == 1)
		lru_run(cache_of(task, level), stream.addresses, NULL, stream.count, stream.missed);
	else
		lru_run(cache_of(task, level), stream.addresses, share->indices, share->count, share->missed);
}

// Puts the slices' outcomes back in the order of the stream.
static void collect_outcomes(const struct task *task, enum cache_level level)
{
	const struct batch_state *state = task->state[SCOPE_BATCH];
	struct stream stream = stream_of(task, level);
	if (task->model->slices == 1)
		return;
	memset(stream.missed, 0, stream.count);
	for (unsigned s = 0; s < task->model->slices; s++) {
		const struct share *share = &state->slices[s].of[level];
		lru_each_miss (i, share->missed, 0, share->count)
			stream.missed[share->indices[i]] = 1;
	}
}

static inline void count_miss(struct miss_counts *counts, uint32_t site)
{
	if (__builtin_expect(++counts->low[site] == 0, 0))
		counts->high[site]++;
}

// Passes an entry that missed L1 on to the last level, and returns the new number of those.
static inline size_t pass_on(const struct task *task, size_t index, size_t gathered, bool counts)
{
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct image_state *image = task->state[SCOPE_IMAGE];
	uint64_t address = task->batch->addresses[index];
	uint32_t site = task->batch->sites[index];
	if (__builtin_expect(site > SITE_MASK, 0)) {
		if (site & SITE_AFTER_FIRST_HALF && task->batch->outcomes[index - 1])
			return gathered;
		if (site & SITE_FIRST_HALF)
			address += task->model->granule;
		site &= SITE_MASK;
		state->addresses[gathered] = address - task->model->granule;
		state->entries[gathered++] = index;
		state->entries[gathered] = index | SITE_AFTER_FIRST_HALF;
	} else {
		state->entries[gathered] = index;
	}
	state->addresses[gathered] = address;
	if (counts)
		count_miss(&image->first_level, site);
	return gathered + 1;
}

static void gather(struct task task, bool counts)
{
	struct batch_state *state = task.state[SCOPE_BATCH];
	size_t gathered = 0, data_done = 0;
	lru_each_miss (fetch, task.batch->outcomes, BATCH_DATA, BATCH_DATA + task.batch->fetch_count) {
		size_t before = task.batch->data_before[fetch - BATCH_DATA];
		lru_each_miss (data, task.batch->outcomes, data_done, before)
			gathered = pass_on(&task, data, gathered, counts);
		data_done = before;
		gathered = pass_on(&task, fetch, gathered, counts);
	}
	lru_each_miss (data, task.batch->outcomes, data_done, task.batch->data_count)
		gathered = pass_on(&task, data, gathered, counts);
	state->gathered = gathered;
}

static void settle(const struct task *task)
{
	const struct batch_state *state = task->state[SCOPE_BATCH];
	struct image_state *image = task->state[SCOPE_IMAGE];
	lru_each_miss (i, state->missed_again, 0, state->gathered) {
		if (state->entries[i] & SITE_AFTER_FIRST_HALF && state->missed_again[i - 1])
			continue;
		uint32_t entry = state->entries[i] & SITE_MASK;
		task->batch->outcomes[entry] |= MISSED_LAST;
		count_miss(&image->last_level, task->batch->sites[entry] & SITE_MASK);
	}
}

static void run(const struct task *task)
{
	bool counts = !(task->batch->origin.flags & CACHE_UNCOUNTED);
	switch (task->phase) {
	case DEAL:
		deal(task, LEVEL_I1);
		deal(task, LEVEL_D1);
		break;
	case FIRST_LEVEL:
		simulate(task, LEVEL_I1);
		simulate(task, LEVEL_D1);
		break;
	case GATHER:
		collect_outcomes(task, LEVEL_I1);
		collect_outcomes(task, LEVEL_D1);
		gather(*task, counts);
		if (task->model->slices > 1)
			deal(task, LEVEL_LL);
		break;
	case LAST_LEVEL:
		simulate(task, LEVEL_LL);
		break;
	default:
		collect_outcomes(task, LEVEL_LL);
		if (counts)
			settle(task);
	}
}

static uint64_t misses_at(const struct miss_counts *counts, uint32_t site)
{
	return (uint64_t)counts->high[site] << 32 | counts->low[site];
}

static void attribute(const struct model *model, const void *image_state, uint32_t site,
		      const struct cache_step *step, uint64_t events[EVENT_COUNT])
{
	const struct image_state *image = image_state;
	uint64_t *misses = &events[references_event(step) + 1];
	misses[0] += misses_at(&image->first_level, site);
	misses[1] += misses_at(&image->last_level, site);
}

static void forget(void *image_state, uint32_t sites)
{
	struct image_state *image = image_state;
	uint32_t *halves[] = { image->first_level.low, image->first_level.high, image->last_level.low,
			       image->last_level.high };
	for (size_t i = 0; i < COUNT_OF(halves); i++)
		memset(halves[i], 0, sites * sizeof(uint32_t));
}

const struct analysis cache_hierarchy = {
	.phase_count = PHASE_COUNT,
	.lanes = lanes,
	.state_size = state_size,
	.run = run,
	.attribute = attribute,
	.forget = forget,
};
