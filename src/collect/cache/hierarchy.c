// Cachegrind's caches: I1 and D1 for each thread, and a last level that a process's threads share.
//
// The sets of every level are dealt out to slices, which never touch each other's lines. Only a split
// reference ties two together: if either half misses L1 both go to the last level, and it is one miss at
// most. So the levels are separate phases, and the halves leave each other their outcomes in between.
#include "collect/cache/analysis.h"
#include "collect/cache/lru.h"

#include <string.h>

enum phase { DEAL, FIRST_LEVEL, LAST_LEVEL, SETTLE, PHASE_COUNT };

struct list {
	_Alignas(64) size_t count;
	uint32_t items[BATCH_REFERENCES];
};

struct slice {
	struct list fetches, data, merged;
	const struct list *splits;
};

struct batch_state {
	// By index in the batch, for the halves of split references. One spare on each side.
	uint8_t missed_first_level[BATCH_REFERENCES + 2], missed_last_level[BATCH_REFERENCES];
	struct slice slices[];
};

struct image_state {
	uint64_t second_half_misses[SITE_COUNT]; // Of the last level, where the first half hit.
	struct miss_counts slices[];
};

static unsigned lanes(const struct model *model, unsigned phase)
{
	return phase == DEAL ? model->slices > 1 : phase == SETTLE ? 1 : model->slices;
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
		return sizeof(struct image_state) + model->slices * sizeof(struct miss_counts);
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

static void deal_range(const struct task *task, size_t first, size_t count, size_t list_offset)
{
	struct batch_state *state = task->state[SCOPE_BATCH];
	unsigned slices = task->model->slices, shift = task->model->slice_shift;
	struct list *lists[MAX_SLICES] = { 0 };
	uint32_t *ends[MAX_SLICES] = { 0 };
	for (unsigned s = 0; s < slices; s++) {
		lists[s] = (struct list *)((char *)&state->slices[s] + list_offset);
		ends[s] = lists[s]->items;
	}
	for (size_t i = first; i < first + count; i++)
		*ends[task->batch->addresses[i] >> shift & (slices - 1)]++ = i;
	for (unsigned s = 0; s < slices; s++)
		lists[s]->count = ends[s] - lists[s]->items;
}

static void run_first_level(const struct task *task, enum cache_level level, struct list *list)
{
	const struct batch *batch = task->batch;
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct lru_work work = {
		.batch = batch, .list = list->items, .count = list->count, .out = list->items
	};
	if (task->model->slices == 1) {
		work.list = NULL;
		work.first = level == LEVEL_I1 ? BATCH_DATA : 0;
		work.count = level == LEVEL_I1 ? batch->fetch_count : batch->data_count;
	}
	list->count = lru_run(cache_of(task, level), &work);
	for (size_t i = 0; batch->split_count && i < list->count; i++)
		state->missed_first_level[list->items[i] % LRU_MISSED + 1] = list->items[i] >= LRU_MISSED;
}

static void drop_splits_that_hit(const struct task *task, struct list *list)
{
	const struct batch_state *state = task->state[SCOPE_BATCH];
	size_t kept = 0;
	for (size_t i = 0, count = list->count; i < count; i++) {
		uint32_t item = list->items[i], index = item % LRU_MISSED, site = task->batch->sites[index];
		int to_partner = (site >= SITE_SPLIT) - 2 * (site == SITE_SECOND_HALF);
		list->items[kept] = item;
		kept += (item >= LRU_MISSED) | state->missed_first_level[index + 1 + to_partner];
	}
	list->count = kept;
}

static void merge_in_program_order(const struct batch *batch, struct slice *slice)
{
	const uint32_t *data = slice->data.items, *data_end = data + slice->data.count;
	uint32_t *to = slice->merged.items;
	for (size_t i = 0; i < slice->fetches.count; i++) {
		uint32_t fetch = slice->fetches.items[i],
			 before = batch->data_before[fetch % LRU_MISSED - BATCH_DATA];
		while (data < data_end && *data % LRU_MISSED < before)
			*to++ = *data++;
		*to++ = fetch;
	}
	memcpy(to, data, (data_end - data) * sizeof(*data));
	slice->merged.count = slice->fetches.count + slice->data.count;
}

static void run_last_level(const struct task *task, struct slice *slice)
{
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct image_state *image = task->state[SCOPE_IMAGE];
	if (task->batch->split_count) {
		drop_splits_that_hit(task, &slice->fetches);
		drop_splits_that_hit(task, &slice->data);
	}
	struct list *list = &slice->data;
	if (slice->fetches.count) {
		merge_in_program_order(task->batch, slice);
		list = &slice->merged;
	}
	list->count =
		lru_run(cache_of(task, LEVEL_LL), &(struct lru_work){ .batch = task->batch,
								      .list = list->items,
								      .count = list->count,
								      .out = list->items,
								      .counts = &image->slices[task->lane] });
	for (size_t i = 0; i < list->count; i++)
		state->missed_last_level[list->items[i] % LRU_MISSED] = list->items[i] >= LRU_MISSED;
	slice->splits = list;
}

static void settle(const struct task *task, const struct list *splits)
{
	const struct batch_state *state = task->state[SCOPE_BATCH];
	struct image_state *image = task->state[SCOPE_IMAGE];
	const uint32_t *sites = task->batch->sites;
	for (size_t i = 0; i < splits->count; i++) {
		uint32_t index = splits->items[i] % LRU_MISSED;
		if (splits->items[i] >= LRU_MISSED && sites[index] == SITE_SECOND_HALF &&
		    !state->missed_last_level[index - 1])
			image->second_half_misses[sites[index - 1] & ~SITE_SPLIT]++;
	}
}

static void run(const struct task *task)
{
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct slice *slice = &state->slices[task->lane];
	switch (task->phase) {
	case DEAL:
		deal_range(task, 0, task->batch->data_count, offsetof(struct slice, data));
		deal_range(task, BATCH_DATA, task->batch->fetch_count, offsetof(struct slice, fetches));
		break;
	case FIRST_LEVEL:
		run_first_level(task, LEVEL_I1, &slice->fetches);
		run_first_level(task, LEVEL_D1, &slice->data);
		break;
	case LAST_LEVEL:
		run_last_level(task, slice);
		break;
	default:
		for (unsigned s = 0; s < task->model->slices; s++)
			settle(task, state->slices[s].splits);
	}
}

static void attribute(const struct model *model, const void *image_state, uint32_t site,
		      const struct cache_step *step, uint64_t events[EVENT_COUNT])
{
	const struct image_state *image = image_state;
	uint64_t *misses = &events[step->kind == CACHE_FETCH ? I1MR : step->kind == CACHE_READ ? D1MR : D1MW];
	for (unsigned s = 0; s < model->slices; s++)
		miss_counts_read(&image->slices[s], site, &misses[0], &misses[1]);
	misses[1] += image->second_half_misses[site];
}

const struct analysis cache_hierarchy = {
	.name = "caches",
	.phase_count = PHASE_COUNT,
	.lanes = lanes,
	.state_size = state_size,
	.run = run,
	.attribute = attribute,
};
