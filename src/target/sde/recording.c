#include "target/sde/recording.h"

#include <stdlib.h>
#include <string.h>

#include "target/sde/guard.h"
#include "target/sde/window.h"

static size_t kept_bytes(const struct recorder *recorder)
{
	return recorder->ordering.size < SDE_KEPT_BYTES ? recorder->ordering.size : SDE_KEPT_BYTES;
}

static const char *value_at(const struct recorder *recorder, size_t index)
{
	return recorder->values + index * recorder->ordering.size;
}

void sde_recording_restart(struct recorder *recorder)
{
	struct sde_recording *recording = recorder->recording;
	recorder_set_limit(recorder, 0);
	recorder->first = recorder->count;
	recorder->due = recorder->next_kept = recording ? recorder->first : SIZE_MAX;
	recorder->stride = 1;
	recorder->kept = 0;
	if (recording) {
		recording->kept = 0;
		recording->summarised = 0;
		recording->stride = 1;
	}
	if (recorder->entry)
		recorder->entry->baseline = recorder->first;
	*recorder->published_count = recorder->count;
}

void sde_recording_detach(struct recorder *recorder)
{
	recorder->entry = NULL;
	recorder->recording = NULL;
	recorder->published_count = &recorder->unpublished_count;
	sde_recording_restart(recorder);
}

void sde_recording_attach(struct recorder *recorder, struct sde_entry *entry, bool wanted)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	entry->type = (uint8_t)recorder->ordering.type;
	entry->ordered = recorder->ordering.compare != NULL;
	recorder->entry = entry;
	recorder->published_count = &entry->value;
	recorder->room = 0;
	uint32_t detail = wanted ? sde_window_allocate(sizeof(struct sde_recording)) : 0;
	recorder->recording = detail ? sde_window_at(detail) : NULL;
	if (detail)
		recorder->recording->size = recorder->ordering.size;
	sde_recording_restart(recorder);
	entry->detail = detail;
	lock_release(&recorder->lock, hold);
}

static void keep_next(struct recorder *recorder)
{
	size_t bytes = kept_bytes(recorder);
	char *values = sde_window_at(recorder->offset);
	memcpy(values + recorder->kept++ * bytes, value_at(recorder, recorder->next_kept), bytes);
	recorder->next_kept += recorder->stride;
}

// Moves the copy to a larger place or, at the largest, doubles the stride. Leaves it empty.
static void make_room(struct recorder *recorder)
{
	enum { FIRST_ROOM = 64, GROWTH = 16 };
	size_t room = recorder->room ? recorder->room * GROWTH : FIRST_ROOM;
	bool may_grow = room <= SDE_KEPT_VALUES && recorder->stride == 1;
	uint32_t offset = may_grow ? sde_window_allocate(room * kept_bytes(recorder)) : 0;
	if (offset) {
		recorder->offset = offset;
		recorder->room = room;
	} else {
		recorder->stride *= 2;
	}
	recorder->kept = 0;
	recorder->next_kept = recorder->room ? recorder->first : SIZE_MAX;
	recorder->recording->kept = 0;
	recorder->recording->values = recorder->offset;
	recorder->recording->stride = recorder->stride;
}

void sde_recording_catch_up(struct recorder *recorder)
{
	enum { THINNED_BATCH = 32 };
	while (recorder->next_kept < recorder->count)
		(recorder->kept == recorder->room ? make_room : keep_next)(recorder);
	atomic_store_explicit(&recorder->recording->kept, recorder->kept, memory_order_release);
	// Once values are thinned, a crash may as well cost the last few.
	recorder->due = recorder->next_kept +
			(recorder->room && recorder->stride > 1 ? THINNED_BATCH * recorder->stride : 0);
}

struct quartile_search {
	const struct recorder *recorder;
	size_t count;
	char *found;
	bool ok;
};

static void search_quartiles(void *context)
{
	struct quartile_search *search = context;
	const struct recorder *recorder = search->recorder;
	uint64_t ranks[SDE_QUARTILES];
	for (unsigned i = 0; i < SDE_QUARTILES; i++)
		ranks[i] = sde_quartile_rank(search->count, i);
	search->ok = sde_select(&recorder->ordering, value_at(recorder, recorder->first), search->count,
				ranks, SDE_QUARTILES, search->found);
}

static bool publish_quartiles(const struct recorder *recorder, size_t count)
{
	const struct ordering *ordering = &recorder->ordering;
	if (!ordering->compare || !sde_module_is_loaded(&recorder->module))
		return false;
	struct quartile_search search = { recorder, count, calloc(SDE_QUARTILES, ordering->size), false };
	if (!search.found)
		return false;
	enum { PATIENCE_NS_PER_VALUE = 1000 };
	if (ordering->type == SDE_OPAQUE)
		sde_guard_call(search_quartiles, &search, GUARD_PATIENCE_NS + count * PATIENCE_NS_PER_VALUE);
	else
		search_quartiles(&search);
	for (unsigned i = 0; i < SDE_QUARTILES; i++)
		memcpy(recorder->recording->quartiles[i], search.found + i * ordering->size,
		       kept_bytes(recorder));
	free(search.found);
	return search.ok;
}

void sde_recording_settle(struct recorder *recorder)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	struct sde_recording *recording = recorder->recording;
	size_t count = recorder->count - recorder->first;
	if (hold != LOCK_NESTED && recording && count && recording->summarised != count) {
		sde_recording_catch_up(recorder);
		recording->summarised = 0;
		memcpy(recording->last, value_at(recorder, recorder->count - 1), kept_bytes(recorder));
		recording->has_quartiles = publish_quartiles(recorder, count);
		recording->summarised = count;
	}
	lock_release(&recorder->lock, hold);
}
