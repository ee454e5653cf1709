#include "simulate/model.h"

#include <sys/param.h>

void model_complete(struct model *model)
{
	unsigned longest_line = 0;
	uint64_t shortest_way = UINT64_MAX;
	model->granule = UINT32_MAX;
	for (const struct geometry *level = model->levels; level < model->levels + LEVEL_COUNT; level++) {
		model->granule = MIN(model->granule, level->line);
		longest_line = MAX(longest_line, level->line);
		shortest_way = MIN(shortest_way, level->size / level->ways);
	}
	struct geometry d1 = model->levels[LEVEL_D1];
	model->data_filter_sets = MIN(geometry_sets(d1), FILTER_MOST_BYTES / d1.line);
	model->fetch_filter_sets = MIN(geometry_sets(model->levels[LEVEL_I1]), FETCH_FILTER_MOST_SETS);

	// Recovery, L1 and LL already keep three cores busy. A slice takes whole sets at every level, so it
	// is chosen by address bits that are part of every level's set index.
	model->slice_shift = __builtin_ctz(longest_line);
	model->slices = 1;
	while (model->slices < MAX_SLICES && model->slices * 3 <= model->threads &&
	       2ULL * model->slices * longest_line <= shortest_way)
		model->slices *= 2;
}

struct cache_options model_translator_options(const struct model *model)
{
	return (struct cache_options){
		.counts_only = model_only_counts(model),
		.records_targets = model->branch_sim,
		.follows_data = model->data,
		.follows_callers = model->callers,
		.has_toggles = model->toggles.count,
		.starts_uninstrumented = !model->instruments_at_start,
		.starts_uncollected = !model->collects_at_start,
	};
}
