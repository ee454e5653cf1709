#include "target/sde/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>

#include "target/sde/registry.h"

_Static_assert(offsetof(struct recorder, lock.door) == 2 * sizeof(uint64_t), "see the gates in event.h");

enum { LARGEST_SMALL = 64 << 10, HUGE_PAGE = 2 << 20 };

static void set_limit(struct recorder *recorder, size_t limit)
{
	recorder->limit = limit;
	recorder->limit_for_8 = recorder->ordering.size == 8 ? limit : 0;
	recorder->limit_for_4 = recorder->ordering.size == 4 ? limit : 0;
}

static void publish_from_here(struct recorder *recorder)
{
	size_t count = recorder->count;
	set_limit(recorder, 0);
	sde_recording_restart(&recorder->recording, count);
	if (recorder->entry)
		recorder->entry->baseline = count;
	*recorder->published_count = count;
}

void sde_recorder_attach(struct recorder *recorder, struct sde_entry *entry, bool wanted)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	entry->type = (uint8_t)recorder->ordering.type;
	entry->ordered = recorder->ordering.compare != NULL;
	recorder->entry = entry;
	recorder->published_count = &entry->value;
	recorder->recording.shared = NULL;
	uint32_t detail = wanted ? sde_recording_open(&recorder->recording, recorder->ordering.size) : 0;
	publish_from_here(recorder);
	entry->detail = detail;
	lock_release(&recorder->lock, hold);
}

void sde_recorder_detach(struct recorder *recorder)
{
	recorder->entry = NULL;
	recorder->recording.shared = NULL;
	recorder->published_count = &recorder->unpublished_count;
	publish_from_here(recorder);
}

void sde_recorder_settle(struct recorder *recorder)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	if (hold != LOCK_NESTED)
		sde_recording_settle(&recorder->recording, recorder->values, recorder->count,
				     &recorder->ordering, &recorder->module);
	lock_release(&recorder->lock, hold);
}

bool sde_recorder_begin(struct event *event, struct ordering ordering, struct module module)
{
	if (!event->recorder) {
		if (!(event->recorder = calloc(1, sizeof(struct recorder))))
			return false;
		event->recorder->alias = (struct alias){ GATE_ALIAS, event };
	}
	struct recorder *recorder = event->recorder;
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	recorder->ordering = ordering;
	recorder->module = module;
	recorder->open = true;
	sde_recorder_detach(recorder);
	lock_release(&recorder->lock, hold);
	return true;
}

void sde_recorder_reorder(struct recorder *recorder, struct ordering ordering, struct module module)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	if (ordering.compare && ordering.size == recorder->ordering.size &&
	    !sde_module_is_loaded(&recorder->module)) {
		recorder->ordering = ordering;
		recorder->module = module;
	}
	lock_release(&recorder->lock, hold);
}

void sde_recorder_interrupt(struct event *event)
{
	if (!event->recorder)
		return;
	enum lock_hold hold = lock_acquire(&event->recorder->lock, LOCK_TO_READ);
	set_limit(event->recorder, 0);
	lock_release(&event->recorder->lock, hold);
}

static void empty(struct recorder *recorder)
{
	recorder->count = 0;
	memset(recorder->count_at_quartile, 0, sizeof(recorder->count_at_quartile));
}

void sde_recorder_end(struct recorder *recorder)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	if (hold == LOCK_NESTED)
		return;
	empty(recorder);
	if (recorder->values)
		munmap(recorder->values, recorder->mapped_bytes);
	free(recorder->quartiles);
	recorder->values = recorder->quartiles = NULL;
	recorder->mapped_bytes = 0;
	recorder->open = false;
	sde_recorder_detach(recorder);
	lock_release(&recorder->lock, hold);
}

// Huge pages need an aligned address, which mmap does not promise.
static char *map_aligned(size_t bytes)
{
	size_t slack = bytes < HUGE_PAGE ? 0 : HUGE_PAGE;
	char *start = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	if (!slack)
		return start;
	size_t lead = -(uintptr_t)start % HUGE_PAGE;
	if (lead)
		munmap(start, lead);
	munmap(start + lead + bytes, slack - lead);
	return start + lead;
}

// Page faults are most of what recording costs. Small buffers take theirs in one call, and large ones
// use huge pages. Both are only advice.
static void avoid_faults(char *values, size_t old_bytes, size_t bytes)
{
	enum { POPULATE_WRITE = 23 }; // Linux 5.14
	if (bytes >= HUGE_PAGE)
		madvise(values, bytes, MADV_HUGEPAGE);
	else
		madvise(values + old_bytes, bytes - old_bytes, POPULATE_WRITE);
}

static size_t next_size(size_t bytes, size_t needed)
{
	for (bytes = bytes ? bytes : PAGE_SIZE; bytes && bytes < needed;)
		bytes = bytes < LARGEST_SMALL ? 4 * bytes : bytes < HUGE_PAGE ? HUGE_PAGE : 2 * bytes;
	return bytes;
}

static bool grow(struct recorder *recorder, size_t needed)
{
	size_t old_bytes = recorder->mapped_bytes, bytes = next_size(old_bytes, needed);
	char *old = recorder->values, *values = bytes && bytes < SIZE_MAX / 2 ? map_aligned(bytes) : NULL;
	if (!values)
		return false;
	recorder->values = NULL; // for a signal handler that reads meanwhile
	atomic_signal_fence(memory_order_seq_cst);
	bool moved = old_bytes >= HUGE_PAGE &&
		     mremap(old, old_bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, values) != MAP_FAILED;
	avoid_faults(values, moved ? old_bytes : 0, bytes);
	if (old && !moved) {
		memcpy(values, old, old_bytes);
		munmap(old, old_bytes);
	}
	atomic_signal_fence(memory_order_seq_cst);
	recorder->values = values;
	recorder->mapped_bytes = bytes;
	return true;
}

static inline void append(struct recorder *recorder, size_t count, size_t size, const void *value)
{
	_Atomic uint64_t *published_count = recorder->published_count; // before any store: see counter.c
	memcpy(recorder->values + count * size, value, size);
	atomic_store_explicit(&recorder->count, count + 1, memory_order_release);
	atomic_store_explicit(published_count, count + 1, memory_order_relaxed);
}

static int append_at_limit(struct recorder *recorder, const void *value)
{
	size_t count = recorder->count, size = recorder->ordering.size, needed;
	if (__builtin_mul_overflow(count + 1, size, &needed))
		return SDE_ENOMEM;
	if (needed > recorder->mapped_bytes) {
		int saved_errno = errno;
		bool grown = grow(recorder, needed);
		errno = saved_errno;
		if (!grown)
			return SDE_ENOMEM;
	}
	append(recorder, count, size, value);
	if (count >= recorder->recording.due)
		sde_recording_catch_up(&recorder->recording, recorder->values, count + 1, size);
	size_t capacity = recorder->mapped_bytes / size;
	if (!sde_library_is_disabled(recorder->alias.event->library))
		set_limit(recorder, capacity < recorder->recording.due ? capacity : recorder->recording.due);
	return SDE_OK;
}

__attribute__((noinline)) static int record_slowly(void *handle, size_t size, const void *value)
{
	int result;
	struct event *event = sde_event_admit(handle, EVENT_RECORDER, "papi_sde_record", &result);
	if (!event)
		return result;
	struct recorder *recorder = event->recorder;
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_WRITE);
	size_t count = recorder->count;
	if (hold == LOCK_NESTED)
		result = SDE_EMISC;
	else if (!recorder->open || !value || size != recorder->ordering.size)
		result = SDE_EINVAL;
	else if (count < recorder->limit)
		append(recorder, count, size, value);
	else
		result = append_at_limit(recorder, value);
	lock_release(&recorder->lock, hold);
	if (result == SDE_EINVAL)
		SDE_ERROR("papi_sde_record: the value for %s is NULL, or its size is wrong", event->name);
	return result;
}

// `recorder` may be any handle until the lock has let this thread in.
static inline bool try_append(struct recorder *recorder, size_t size, const void *value)
{
	if (unlikely(!lock_try_favoured(&recorder->lock)))
		return false;
	size_t count = atomic_load_explicit(&recorder->count, memory_order_relaxed);
	if (unlikely(count >= (size == 8 ? recorder->limit_for_8 : recorder->limit_for_4))) {
		lock_release_favoured(&recorder->lock);
		return false;
	}
	append(recorder, count, size, value);
	lock_release_favoured(&recorder->lock);
	return true;
}

__attribute__((aligned(64))) int papi_sde_record(void *recorder, size_t size, const void *value)
{
	// With the size a constant, the copy is one move.
	if (likely(recorder) && likely(value) &&
	    (likely(size == 8) ? try_append(recorder, 8, value)
			       : size == 4 && try_append(recorder, 4, value)))
		return SDE_OK;
	return record_slowly(recorder, size, value);
}

int papi_sde_reset_recorder(void *handle)
{
	int result;
	struct event *event = sde_event_admit(handle, EVENT_RECORDER, __func__, &result);
	if (!event)
		return result;
	struct recorder *recorder = event->recorder;
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	if (hold == LOCK_NESTED)
		return SDE_EMISC;
	empty(recorder);
	publish_from_here(recorder);
	lock_release(&recorder->lock, hold);
	return SDE_OK;
}

static int copy_all(struct recorder *recorder, void **out)
{
	size_t bytes = recorder->count * recorder->ordering.size;
	if (bytes && !recorder->values)
		return SDE_EMISC;
	void *copy = malloc(bytes ? bytes : 1);
	if (!copy)
		return SDE_ENOMEM;
	*out = bytes ? memcpy(copy, recorder->values, bytes) : copy;
	return SDE_OK;
}

__attribute__((noinline)) int sde_recorder_read_all(struct recorder *recorder, void **out)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	int result = copy_all(recorder, out);
	lock_release(&recorder->lock, hold);
	return result;
}

static bool find_quartile(struct recorder *recorder, unsigned quartile, void *out)
{
	uint64_t rank = sde_quartile_rank(recorder->count, quartile);
	return sde_select(&recorder->ordering, recorder->values, recorder->count, &rank, 1, out);
}

static bool recall_quartile(struct recorder *recorder, unsigned quartile, void *out)
{
	size_t size = recorder->ordering.size;
	if (!recorder->quartiles && !(recorder->quartiles = calloc(SDE_QUARTILES, size)))
		return false;
	char *known = recorder->quartiles + quartile * size;
	if (recorder->count_at_quartile[quartile] != recorder->count &&
	    !find_quartile(recorder, quartile, known))
		return false;
	recorder->count_at_quartile[quartile] = recorder->count;
	memcpy(out, known, size);
	return true;
}

static int copy_quartile(struct recorder *recorder, unsigned quartile, bool nested, void **out)
{
	*out = NULL;
	if (!recorder->count)
		return SDE_OK;
	if (!recorder->ordering.compare || !sde_module_is_loaded(&recorder->module))
		return SDE_EINVAL;
	if (!recorder->values)
		return SDE_EMISC;
	void *copy = malloc(recorder->ordering.size);
	if (!copy || !(nested ? find_quartile : recall_quartile)(recorder, quartile, copy)) {
		free(copy);
		return SDE_ENOMEM;
	}
	*out = copy;
	return SDE_OK;
}

__attribute__((noinline)) int sde_recorder_read_quartile(struct recorder *recorder, unsigned quartile,
							 void **out)
{
	enum lock_hold hold = lock_acquire(&recorder->lock, LOCK_TO_READ);
	int result = copy_quartile(recorder, quartile, hold == LOCK_NESTED, out);
	lock_release(&recorder->lock, hold);
	return result;
}
