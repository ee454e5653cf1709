#include "collect/timeline.h"

#include <math.h>
#include <sys/param.h>

#include "base/random.h"

#define FINEST_GRAIN_S 0.0025
#define SLICES_A_SECOND 300

static bool absorb(struct timeline *timeline, struct slice *slice, const struct slice *next)
{
	double period = fmin(slice->cpu_s, next->cpu_s);
	bool continues = slice->stack == next->stack && next->start - slice->end < fmin(period / 2, 0.001);
	if (slice->thread != next->thread || (!continues && next->end - slice->start > timeline->grain))
		return false;
	slice->end = next->end;
	slice->cpu_s += next->cpu_s;
	if (random_unit(&timeline->random) * slice->cpu_s < next->cpu_s)
		slice->stack = next->stack;
	return true;
}

static int by_thread_then_time(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;
	return ORDER(a->thread, b->thread) ?: ORDER(a->start, b->start) ?: ORDER(a->end, b->end);
}

static void coarsen(struct timeline *timeline)
{
	timeline->grain = fmax(2 * timeline->grain, FINEST_GRAIN_S);
	struct slice *kept = timeline->slices.items;
	for (const struct slice *next = kept + 1; next < timeline->slices.items + timeline->slices.count;
	     next++)
		if (!absorb(timeline, kept, next))
			*++kept = *next;
	timeline->slices.count = kept + 1 - timeline->slices.items;
}

static void thin(struct timeline *timeline, size_t limit)
{
	vec_sort(&timeline->slices, by_thread_then_time);
	while (timeline->slices.count > MAX(limit * 3 / 4, timeline->latest.count))
		coarsen(timeline);
	for (size_t i = 0; i < timeline->slices.count; i++)
		map_insert(&timeline->latest, timeline->slices.items[i].thread)->number = i;
	timeline->sealed = 0;
}

static size_t slices_per_thread(double time)
{
	return (size_t)fmin(fmax(SLICES_A_SECOND * time, FIRST_SLICES_PER_THREAD), SLICES_PER_THREAD);
}

void timeline_add(struct timeline *timeline, int64_t thread, int64_t stack, double time, double period)
{
	const struct map_entry *latest = map_find(&timeline->latest, thread);
	struct slice *last = latest ? &timeline->slices.items[latest->number] : NULL;
	double start = fmax(time - period, last ? last->end : 0);
	struct slice slice = { thread, stack, start, fmax(time, start), period };
	if (last && latest->number >= timeline->sealed && absorb(timeline, last, &slice))
		return;
	map_insert(&timeline->latest, thread)->number = timeline->slices.count;
	vec_push(&timeline->slices, slice);
	size_t limit = MIN(slices_per_thread(time) * timeline->latest.count, MOST_SLICES);
	if (timeline->slices.count > limit)
		thin(timeline, limit);
}

void timeline_write(struct timeline *timeline, struct profile *profile, const char *insert)
{
	for (; timeline->sealed < timeline->slices.count; timeline->sealed++) {
		const struct slice *slice = &timeline->slices.items[timeline->sealed];
		int64_t start = llround(1e6 * slice->start);
		profile_write(profile, insert, slice->thread, slice->stack, start,
			      llround(1e6 * slice->end) - start, llround(1e6 * slice->cpu_s));
	}
}

void drop_timeline(struct timeline *timeline)
{
	vec_free(&timeline->slices);
	drop_map(&timeline->latest);
}
