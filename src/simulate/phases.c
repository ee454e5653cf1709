#include "simulate/phases.h"

#include <math.h>

#include "base/clock.h"

#define TALLY_SHARE 0.01 // of a core

enum { FIRST_STEP_US = 50000, MOST_CELLS = 1 << 16, MOST_LINES = 1 << 14, FEWEST_READINGS = 4 };
enum { KEY_FUNCTION, KEY_FILE, KEY_LINE };

static const struct series_key all_functions = { { 0 } };

static struct sliced empty_slices(int64_t step_us)
{
	return (struct sliced){ EVENT_COUNT, step_us, MOST_CELLS };
}

static void add_up_by_function(struct phases *phases)
{
	scoped(sliced) struct sliced lines = phases->sliced;
	phases->sliced = empty_slices(lines.step_us);
	vec_each (line, &lines.series) {
		struct series_key function = { { (*line)->key.parts[KEY_FUNCTION] } };
		sliced_add_series(&phases->sliced, sliced_series(&phases->sliced, function), *line);
	}
	phases->is_by_function = true;
}

// Counts that are read while they change may seem to fall, and the next reading makes up for that.
static void add_growth(struct phases *phases, const struct line_tally *line, double now, double *all)
{
	const uint64_t *before = sums_row(&phases->last.lines, line->key)->events;
	if (!memcmp(before, line->events, sizeof(line->events)))
		return;
	double amounts[EVENT_COUNT];
	for (unsigned event = 0; event < EVENT_COUNT; event++)
		all[event] += amounts[event] = (double)(int64_t)(line->events[event] - before[event]);
	struct source_place place = line->key;
	struct series_key key = phases->is_by_function
					? (struct series_key){ { place.function } }
					: (struct series_key){ { place.function, place.file, place.line } };
	sliced_add(&phases->sliced, sliced_series(&phases->sliced, key), phases->read_at, now, amounts);
}

void phases_read(struct phases *phases, struct tally *tally, double now, double cost_s)
{
	if (phases->is_spoilt)
		return;
	double began = clock_own_cpu(), all[EVENT_COUNT] = { 0 };
	if (!phases->readings++)
		phases->sliced = empty_slices(FIRST_STEP_US);
	if (!phases->is_by_function && tally->lines.count > MOST_LINES)
		add_up_by_function(phases);
	vec_each (line, &tally->lines)
		add_growth(phases, line, now, all);
	sliced_add(&phases->sliced, sliced_series(&phases->sliced, all_functions), phases->read_at, now, all);
	drop_tally(&phases->last);
	phases->last = *tally;
	*tally = (struct tally){ 0 };
	phases->read_at = now;
	pacing_after(&phases->pacing, now, cost_s + clock_own_cpu() - began, TALLY_SHARE);
}

void phases_restart(struct phases *phases, double now, bool keeps_some)
{
	drop_phases(phases);
	*phases = (struct phases){ .pacing = { keeps_some ? INFINITY : phases->pacing.due,
					       phases->pacing.last_cost_s },
				   .began_at = now,
				   .read_at = now,
				   .is_spoilt = keeps_some };
}

void phases_write(struct phases *phases, struct profile *profile, int64_t run)
{
	if (phases->readings < FEWEST_READINGS)
		return;
	sliced_widen_towards(&phases->sliced, (phases->read_at - phases->began_at) / phases->readings);
	if (!sliced_fit(&phases->sliced, sliced_job_ranks(profile)))
		return;
	vec_each (series, &phases->sliced.series) {
		const int64_t *key = (*series)->key.parts;
		sliced_write(&phases->sliced, *series, profile,
			     "INSERT INTO sliced_cache VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", run,
			     sql_id(key[KEY_FUNCTION]), sql_id(key[KEY_FILE]),
			     sql_integer_if(key[KEY_FILE], key[KEY_LINE]), !phases->is_by_function);
	}
}

void drop_phases(struct phases *phases)
{
	drop_sliced(&phases->sliced);
	drop_tally(&phases->last);
}
