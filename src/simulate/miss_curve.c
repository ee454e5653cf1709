// Every point is an exact simulation of a cache with D1's line size, one for each process.
//
// A reference to the line that its set used last is such a reference in every cache with more sets too. So
// each point passes on only the others, and the large caches see little.
#include "simulate/miss_curve.h"

#include "profile/profile.h"
#include "simulate/analysis.h"
#include "simulate/lru.h"

#include <string.h>
#include <sys/param.h>

enum { USUAL_WAYS = 8, LARGEST_LINES = 1 << 22 };

struct batch_state {
	uint32_t passed[BATCH_DATA];
	uint8_t missed[BATCH_DATA + LRU_OUTCOME_SLACK];
};

// No point may have fewer sets than the filter that recovery used, so the smallest have fewer ways.
bool curve_point(const struct model *model, unsigned point, struct geometry *geometry)
{
	uint64_t lines = (uint64_t)model->data_filter_sets << (point + 1);
	unsigned line = model->levels[LEVEL_D1].line;
	*geometry =
		(struct geometry){ .size = lines * line, .ways = MIN(2U << point, USUAL_WAYS), .line = line };
	return lines <= LARGEST_LINES;
}

static unsigned lanes(const struct model *model, unsigned phase)
{
	return model->miss_curve;
}

// Each point's cache is followed by the last line of each of its sets.
static size_t point_size(struct geometry geometry)
{
	return lru_size(geometry) + roundup(geometry_sets(geometry) * sizeof(uint64_t), 64);
}

static size_t state_size(const struct model *model, enum scope scope)
{
	size_t size = scope == SCOPE_RUN     ? sizeof(struct curve)
		      : scope == SCOPE_BATCH ? sizeof(struct batch_state)
					     : 0;
	struct geometry geometry;
	for (unsigned point = 0; scope == SCOPE_PROCESS && curve_point(model, point, &geometry); point++)
		size += point_size(geometry);
	return size;
}

static size_t drop_repeats(const struct lru *lru, uint64_t *latest, const struct batch *batch, uint32_t *list,
			   size_t count)
{
	uint64_t set_mask = lru->set_mask;
	unsigned line_shift = lru->line_shift;
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t line = batch->addresses[list[i]] >> line_shift, *last = &latest[line & set_mask];
		list[kept] = list[i];
		kept += *last != ~line; // Inverted, since the table starts out zero.
		*last = ~line;
	}
	return kept;
}

// The halves of a split reference count as one miss.
static uint64_t count_misses(const struct batch *batch, const struct batch_state *state, size_t count)
{
	uint64_t misses = 0;
	lru_each_miss (i, state->missed, 0, count) {
		uint32_t index = state->passed[i];
		misses += !(batch->sites[index] & SITE_AFTER_FIRST_HALF && i && state->missed[i - 1] &&
			    state->passed[i - 1] == index - 1);
	}
	return misses;
}

static void run(const struct task *task)
{
	const struct batch *batch = task->batch;
	struct batch_state *state = task->state[SCOPE_BATCH];
	struct curve *curve = task->state[SCOPE_RUN];
	char *caches = task->state[SCOPE_PROCESS];
	size_t count = batch->data_count;
	for (size_t i = 0; i < count; i++)
		state->passed[i] = i;
	struct geometry geometry;
	for (unsigned point = 0; count && curve_point(task->model, point, &geometry); point++) {
		struct lru *lru = (struct lru *)caches;
		if (!lru->ways)
			lru_init(lru, geometry, task->model->plain);
		if (geometry_sets(geometry) > task->model->data_filter_sets)
			count = drop_repeats(lru, (uint64_t *)(caches + lru_size(geometry)), batch,
					     state->passed, count);
		lru_run(lru, batch->addresses, state->passed, count, state->missed);
		if (!(batch->origin.flags & CACHE_UNCOUNTED))
			curve->misses[point] += count_misses(batch, state, count);
		caches += point_size(geometry);
	}
}

static void save(const struct saving *saving)
{
	const struct curve *curve = saving->state;
	struct geometry geometry;
	profile_write(saving->profile, "DELETE FROM cache_curve WHERE run = ?", saving->run);
	for (unsigned point = 0; curve_point(saving->model, point, &geometry); point++)
		profile_write(saving->profile, "INSERT INTO cache_curve VALUES (?, ?, ?, ?, ?)", saving->run,
			      geometry.size, geometry.ways, saving->totals[DR] + saving->totals[DW],
			      curve->misses[point]);
}

static void checkpoint(void *run_state, bool keeps)
{
	struct curve *curve = run_state;
	memcpy(keeps ? curve->kept : curve->misses, keeps ? curve->misses : curve->kept, sizeof(curve->kept));
}

const struct analysis miss_curve = {
	.phase_count = 1,
	.lanes = lanes,
	.state_size = state_size,
	.run = run,
	.save = save,
	.checkpoint = checkpoint,
};
