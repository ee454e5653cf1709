#include "collect/meters/history.h"

#include <math.h>

// Work is reported late, and is shared out at the full resolution as long as it is among these.
enum { RECENT = 256 };

static void thin(history_t *history)
{
	struct reading *readings = history->items;
	size_t old = history->count - RECENT, kept = 1;
	double spacing = (readings[old].time - readings[0].time) / (MOST_READINGS / 2.0);
	for (size_t i = 1; i < history->count; i++)
		if (i >= old || readings[i].time - readings[kept - 1].time >= spacing)
			readings[kept++] = readings[i];
	history->count = kept;
}

void history_add(history_t *history, double time, double joules)
{
	if (history->count >= MOST_READINGS)
		thin(history);
	vec_push(history, { time, joules });
}

static double joules_at(const history_t *history, double time)
{
	size_t low = 0, high = history->count - 1;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(history->items[middle].time <= time ? &low : &high) = middle;
	}
	struct reading before = history->items[low], after = history->items[high];
	return before.joules +
	       (after.joules - before.joules) * (time - before.time) / (after.time - before.time);
}

double history_between(const history_t *history, double start, double end)
{
	return history->count < 2 ? NAN : joules_at(history, end) - joules_at(history, start);
}
