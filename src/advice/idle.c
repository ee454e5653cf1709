// A device that stands idle because the host waited for it, or stopped to collect garbage.
#include "advice/rule.h"

#define LEAST_WAIT_SHARE 0.1
#define LEAST_PAUSE_SHARE 0.02
// A device that is idle this much deserves a word even if overlapping would save less.
#define MOSTLY_IDLE_SHARE 0.3
#define LEAST_MOSTLY_IDLE_SAVING 0.02

enum { LEAST_STALLS = 8, MOST_DEVICES = 64, MOST_CALLS = 64, MOST_PAUSES = 1024 };

struct stalls {
	const char *call;
	int64_t count;
	double idle_s, saving_s;
	double longest_idle_s, greatest_saving_s;
};

struct pause {
	double start, end;
};

struct idle {
	struct map busy_until; // by device
	struct map by_call;    // stalls
	struct stalls paused;
	// A ring: those that no operation has followed yet.
	struct pause pauses[MOST_PAUSES];
	size_t first_pause, pause_end;
	// Since the last kernel or transfer.
	const char *wait;
	double waited_s, building_s;
};

static void add_stall(struct stalls *stalls, double idle_s, double saving_s)
{
	stalls->count++;
	stalls->idle_s += idle_s;
	stalls->saving_s += saving_s;
	stalls->longest_idle_s = fmax(stalls->longest_idle_s, idle_s);
	stalls->greatest_saving_s = fmax(stalls->greatest_saving_s, saving_s);
}

// How much of a gap the pauses cover.
static double blame_pauses(struct idle *idle, double from, double to)
{
	double covered = 0;
	for (; idle->first_pause < idle->pause_end; idle->first_pause++) {
		const struct pause *pause = &idle->pauses[idle->first_pause % MOST_PAUSES];
		double overlap = fmin(pause->end, to) - fmax(pause->start, from);
		if (overlap > 0) {
			add_stall(&idle->paused, overlap, overlap);
			covered += overlap;
		}
		if (pause->end > to)
			break;
	}
	return covered;
}

static void blame_gap(struct idle *idle, double from, const struct operation *next)
{
	// Once the work is queued, a pause no longer holds it up.
	double gap = next->start - from - blame_pauses(idle, from, fmin(next->returned, next->start)) -
		     idle->building_s;
	struct stalls *stalls = idle->wait && gap > 0 ? map_state(&idle->by_call, (uintptr_t)idle->wait,
								  sizeof(*stalls), MOST_CALLS)
						      : NULL;
	if (stalls) {
		stalls->call = idle->wait;
		// Without the wait, the host gains no more time than it stood still.
		add_stall(stalls, gap, fmin(gap, idle->waited_s));
	}
}

static void note_wait(struct idle *idle, const struct operation *operation)
{
	idle->wait = idle->wait ? idle->wait : operation->name;
	idle->waited_s += fmax(operation->returned - operation->called, 0);
}

static void observe_work(struct idle *idle, const struct operation *work)
{
	double *busy_until = map_state(&idle->busy_until, work->device, sizeof(double), MOST_DEVICES);
	if (!busy_until || isnan(work->start))
		return;
	if (*busy_until > 0 && work->start > *busy_until)
		blame_gap(idle, *busy_until, work);
	*busy_until = fmax(*busy_until, work->end);
	idle->wait = NULL;
	idle->waited_s = idle->building_s = 0;
	if (work->flags & BLOCKING)
		note_wait(idle, work);
}

static void observe(void *state, const struct operation *operation)
{
	struct idle *idle = state;
	if (runs_on_device(operation)) {
		observe_work(idle, operation);
	} else if (operation->kind == COMMAND_WAIT) {
		note_wait(idle, operation);
	} else if (operation->kind == COMMAND_BUILD) {
		idle->building_s += operation->end - operation->start;
	} else if (operation->kind == COMMAND_PAUSE) {
		idle->first_pause += idle->pause_end - idle->first_pause == MOST_PAUSES;
		idle->pauses[idle->pause_end++ % MOST_PAUSES] =
			(struct pause){ operation->start, operation->end };
	}
}

// One long gap is a phase of the program, not a habit, so the worst is left out.
static bool is_habit(const struct stalls *stalls, double span_s)
{
	double saving = stalls->saving_s - stalls->greatest_saving_s;
	bool mostly_idle = stalls->idle_s - stalls->longest_idle_s >= MOSTLY_IDLE_SHARE * span_s;
	return stalls->count >= LEAST_STALLS &&
	       is_significant(saving, span_s, mostly_idle ? LEAST_MOSTLY_IDLE_SAVING : LEAST_WAIT_SHARE);
}

static char *describe(const struct stalls *stalls, const char *cause, double span_s)
{
	return eformat("The device stood idle %s %s times, for %s of the %s that it was in use.", cause,
		       format_count(stalls->count).text, format_duration(stalls->idle_s).text,
		       format_duration(span_s).text);
}

static void conclude(void *state, double span_s, findings_t *findings)
{
	const struct idle *idle = state;
	map_each (entry, &idle->by_call) {
		const struct stalls *stalls = entry->pointer;
		if (is_habit(stalls, span_s))
			vec_push(findings,
				 { "idle-after-wait", estrdup(stalls->call), stalls->count, stalls->saving_s,
				   describe(stalls, "after this call waited for it", span_s),
				   "Queue the next work before waiting, or wait less often." });
	}
	if (is_significant(idle->paused.saving_s, span_s, LEAST_PAUSE_SHARE))
		vec_push(findings, { "idle-in-pause", estrdup("garbage collection"), idle->paused.count,
				     idle->paused.saving_s, describe(&idle->paused, "in a pause", span_s),
				     "Allocate less between launches, queue work further ahead, or use a "
				     "concurrent collector." });
}

static void drop(void *state)
{
	struct idle *idle = state;
	drop_map_and_values(&idle->busy_until);
	drop_map_and_values(&idle->by_call);
}

const struct rule idle_rule = { sizeof(struct idle), observe, conclude, drop };
