#include "target/sde/recording.h"

#include <stdlib.h>
#include <string.h>

#include "target/sde/guard.h"
#include "target/sde/window.h"

static size_t kept_bytes(size_t value_size)
{
	return value_size < SDE_KEPT_BYTES ? value_size : SDE_KEPT_BYTES;
}

uint32_t sde_recording_open(struct recording *recording, size_t value_size)
{
	uint32_t place = sde_window_allocate(sizeof(struct sde_recording));
	recording->room = 0;
	recording->shared = place ? sde_window_at(place) : NULL;
	if (place)
		recording->shared->size = value_size;
	return place;
}

void sde_recording_restart(struct recording *recording, size_t first)
{
	struct sde_recording *shared = recording->shared;
	recording->first = first;
	recording->due = recording->next_kept = shared ? first : SIZE_MAX;
	recording->stride = 1;
	recording->kept = 0;
	if (shared) {
		shared->kept = 0;
		shared->summarised = 0;
		shared->stride = 1;
	}
}

static void keep_next(struct recording *recording, const char *values, size_t value_size)
{
	size_t bytes = kept_bytes(value_size);
	char *copy = sde_window_at(recording->offset);
	memcpy(copy + recording->kept++ * bytes, values + recording->next_kept * value_size, bytes);
	recording->next_kept += recording->stride;
}

// Moves the copy to a larger place or, at the largest, doubles the stride. Leaves it empty.
static void make_room(struct recording *recording, size_t value_size)
{
	enum { FIRST_ROOM = 64, GROWTH = 16 };
	size_t room = recording->room ? recording->room * GROWTH : FIRST_ROOM;
	bool may_grow = room <= SDE_KEPT_VALUES && recording->stride == 1;
	uint32_t offset = may_grow ? sde_window_allocate(room * kept_bytes(value_size)) : 0;
	if (offset) {
		recording->offset = offset;
		recording->room = room;
	} else {
		recording->stride *= 2;
	}
	recording->kept = 0;
	recording->next_kept = recording->room ? recording->first : SIZE_MAX;
	recording->shared->kept = 0;
	recording->shared->values = recording->offset;
	recording->shared->stride = recording->stride;
}

void sde_recording_catch_up(struct recording *recording, const char *values, size_t count, size_t value_size)
{
	enum { THINNED_BATCH = 32 };
	while (recording->next_kept < count) {
		if (recording->kept == recording->room)
			make_room(recording, value_size);
		else
			keep_next(recording, values, value_size);
	}
	atomic_store_explicit(&recording->shared->kept, recording->kept, memory_order_release);
	// Once values are thinned, a crash may as well cost the last few.
	recording->due = recording->next_kept +
			 (recording->room && recording->stride > 1 ? THINNED_BATCH * recording->stride : 0);
}

struct quartile_search {
	const struct ordering *ordering;
	const char *values;
	size_t count;
	char *found;
	bool ok;
};

static void search_quartiles(void *context)
{
	struct quartile_search *search = context;
	uint64_t ranks[SDE_QUARTILES];
	for (unsigned i = 0; i < SDE_QUARTILES; i++)
		ranks[i] = sde_quartile_rank(search->count, i);
	search->ok = sde_select(search->ordering, search->values, search->count, ranks, SDE_QUARTILES,
				search->found);
}

static bool publish_quartiles(struct sde_recording *shared, const char *values, size_t count,
			      const struct ordering *ordering)
{
	struct quartile_search search = { ordering, values, count, calloc(SDE_QUARTILES, ordering->size),
					  false };
	if (!search.found)
		return false;
	enum { PATIENCE_NS_PER_VALUE = 1000 };
	if (ordering->type == SDE_OPAQUE)
		sde_guard_call(search_quartiles, &search, GUARD_PATIENCE_NS + count * PATIENCE_NS_PER_VALUE);
	else
		search_quartiles(&search);
	for (unsigned i = 0; i < SDE_QUARTILES; i++)
		memcpy(shared->quartiles[i], search.found + i * ordering->size, kept_bytes(ordering->size));
	free(search.found);
	return search.ok;
}

void sde_recording_settle(struct recording *recording, const char *values, size_t count,
			  const struct ordering *ordering, const struct module *module)
{
	struct sde_recording *shared = recording->shared;
	size_t seen = count - recording->first, size = ordering->size;
	if (!shared || !seen || shared->summarised == seen)
		return;
	sde_recording_catch_up(recording, values, count, size);
	shared->summarised = 0;
	memcpy(shared->last, values + (count - 1) * size, kept_bytes(size));
	shared->has_quartiles = ordering->compare && sde_module_is_loaded(module) &&
				publish_quartiles(shared, values + recording->first * size, seen, ordering);
	shared->summarised = seen;
}
