#include "collect/devices/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

// An event survives one more halving each time that its length doubles from here.
#define LONG_EVENT_S 250e-6

enum { BURST = 256, TOP_LEVEL = 63 };

static unsigned level_of(uint64_t position, double duration)
{
	uint64_t burst = position / BURST;
	unsigned by_position = burst ? __builtin_ctzll(burst) : TOP_LEVEL;
	unsigned by_length = duration >= LONG_EVENT_S ? 1 + ilogb(duration / LONG_EVENT_S) : 0;
	return MIN(MAX(by_position, by_length), TOP_LEVEL - !!burst);
}

static void halve(struct event_timeline *timeline)
{
	size_t kept = 0;
	timeline->level++;
	vec_each (event, &timeline->events)
		if (event->level >= timeline->level)
			timeline->events.items[kept++] = *event;
	timeline->events.count = kept;
}

struct device_event *event_timeline_add(struct event_timeline *timeline, double duration)
{
	while (timeline->events.count >= timeline->most && timeline->level < TOP_LEVEL)
		halve(timeline);
	unsigned level = level_of(timeline->seen++, duration);
	if (level < timeline->level)
		return NULL;
	vec_reserve(&timeline->events, timeline->most); // Untouched pages cost nothing, and moving would.
	return vec_push(&timeline->events, { .level = level });
}

// As in 1024x768; NULL if there is no size.
static const char *spell_size(char text[static 64], uint64_t x, uint64_t y, uint64_t z)
{
	snprintf(text, 64,
		 z   ? "%" PRIu64 "x%" PRIu64 "x%" PRIu64
		 : y ? "%" PRIu64 "x%" PRIu64
		     : "%" PRIu64,
		 x, y, z);
	return x ? text : NULL;
}

static void write_event(const struct device_event *event, struct profile *profile)
{
	const uint64_t *amount = event->amount;
	const uint16_t *group = event->local;
	char global[64], local[64];
	profile_write(profile, "INSERT INTO device_event VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      event->work, sql_id(event->queue), sql_id(event->thread), sql_id(event->frame),
		      sql_id(event->buffer), event->called, event->returned, event->start, event->end,
		      sql_integer_if(!event->is_kernel && amount[0], amount[0]),
		      event->is_kernel ? spell_size(global, amount[0], amount[1], amount[2]) : NULL,
		      group[0] ? spell_size(local, group[0], group[1], group[2]) : NULL, event->level);
}

void event_timeline_write(const struct event_timeline *timeline, size_t most, struct profile *profile)
{
	size_t at_level[TOP_LEVEL + 1] = { 0 }, count = timeline->events.count;
	vec_each (event, &timeline->events)
		at_level[event->level]++;
	unsigned lowest = 0;
	while (count > most && lowest < TOP_LEVEL)
		count -= at_level[lowest++];
	vec_each (event, &timeline->events)
		if (event->level >= lowest)
			write_event(event, profile);
}
