#include "validate/gauges.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "collect/counters/counting.h"
#include "collect/counters/events.h"
#include "validate/plan.h"

#define TIME_FLOOR_S 1e-3
#define MEMORY_FLOOR (256 << 10) // The kernel counts resident pages in batches.
#define SOFTWARE_FLOOR 10
#define HARDWARE_FLOOR 1000

static const char *const usual[] = { "wall-time", "task-clock", "page-faults", "context-switches",
				     "peak-memory" };
static const char *const hardware[] = { "instructions",  "cycles",       "branches",
					"branch-misses", "cache-misses", "dTLB-load-misses" };

static bool is_software(const struct event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

bool gauge_counts_switches(const struct gauge *gauge)
{
	return is_software(&gauge->event, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

static enum gauge_kind stand_in(const struct event *event)
{
	if (event->mode_given)
		return GAUGE_UNAVAILABLE;
	return event_is_clock(event)                                ? GAUGE_CPU_TIME
	       : is_software(event, PERF_COUNT_SW_PAGE_FAULTS)      ? GAUGE_FAULTS
	       : is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ? GAUGE_SWITCHES
								    : GAUGE_UNAVAILABLE;
}

static struct error *find_event(const char *name, struct gauge *gauge)
{
	struct event *event = &gauge->event;
	TRY(event_find(name, event));
	scoped(fd) int fd = -1;
	scoped(error) struct error *refusal = event_open(event, gettid(), COUNT_WHEN_ENABLED, &fd);
	gauge->kind = refusal ? stand_in(event) : GAUGE_PERF;
	gauge->reason = gauge->kind == GAUGE_UNAVAILABLE ? estrdup(error_message(refusal)) : NULL;
	gauge->unit = event->unit ? estrdup(event->unit) : NULL;
	gauge->floor = event_is_clock(event)                    ? 1e9 * TIME_FLOOR_S
		       : event->attr.type == PERF_TYPE_SOFTWARE ? SOFTWARE_FLOOR
								: HARDWARE_FLOOR;
	return NULL;
}

static struct gauge *find_gauge(const struct gauges *gauges, const char *name)
{
	vec_each (gauge, &gauges->list)
		if (!strcmp(gauge->name, name))
			return gauge;
	return NULL;
}

static void drop_gauge(struct gauge *gauge)
{
	free(gauge->name);
	free(gauge->unit);
	free(gauge->reason);
}

static struct error *add_gauge(struct gauges *gauges, const char *name)
{
	struct gauge gauge = { 0 };
	if (find_gauge(gauges, name))
		return NULL;
	if (!strcmp(name, "wall-time") || !strcmp(name, "duration_time"))
		gauge = (struct gauge){ .kind = GAUGE_WALL_TIME,
					.unit = estrdup("s"),
					.floor = TIME_FLOOR_S };
	else if (!strcmp(name, "peak-memory"))
		gauge = (struct gauge){ .kind = GAUGE_PEAK_MEMORY,
					.unit = estrdup("bytes"),
					.floor = MEMORY_FLOOR };
	else
		TRY(find_event(name, &gauge));
	gauge.name = estrdup(name);
	vec_push(&gauges->list, gauge);
	return NULL;
}

static struct error *add_defaults(struct gauges *gauges)
{
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		TRY(add_gauge(gauges, usual[i]));
	for (size_t i = 0; i < COUNT_OF(hardware); i++) {
		TRY(add_gauge(gauges, hardware[i]));
		if (gauges->list.items[gauges->list.count - 1].kind == GAUGE_UNAVAILABLE)
			drop_gauge(&gauges->list.items[--gauges->list.count]);
	}
	gauges->lacks_hardware = gauges->list.count == COUNT_OF(usual);
	return NULL;
}

struct packing {
	VEC(struct gauge *) gauges;
	VEC(struct event) reserved; // what the techniques will count beside them
};

static bool needs_register(const struct gauge *gauge)
{
	return gauge->kind == GAUGE_PERF && gauge->event.attr.type != PERF_TYPE_SOFTWARE;
}

// Tries them on tare itself. Of too many, the kernel leaves some waiting from the start.
static bool fit_at_once(void *context, const size_t *chosen, size_t count)
{
	const struct packing *packing = context;
	scoped(vec) VEC(int) fds = { 0 };
	bool fit = true;
	for (size_t i = 0; i < count + packing->reserved.count; i++) {
		struct event event = i < count ? packing->gauges.items[chosen[i]]->event
					       : packing->reserved.items[i - count];
		scoped(error) struct error *error =
			event_open(&event, gettid(), COUNT_FROM_NOW, vec_push(&fds, -1));
		fit &= !error || i >= count;
	}
	struct reading reading;
	vec_each (fd, &fds)
		fit &= *fd < 0 || (event_read(*fd, &reading) && reading_is_exact(&reading));
	vec_each (fd, &fds)
		drop_fd(fd);
	return fit;
}

static void assign_passes(struct gauges *gauges, const strings_t *taken)
{
	struct packing packing = { 0 };
	// A sampling tool takes one register.
	error_free(event_find("branches", vec_push(&packing.reserved, { 0 })));
	vec_each (name, taken) {
		const struct gauge *gauge = find_gauge(gauges, *name);
		if (gauge && needs_register(gauge))
			vec_push(&packing.reserved, gauge->event);
	}
	vec_each (gauge, &gauges->list) {
		gauges->passes |= gauge->kind != GAUGE_UNAVAILABLE;
		if (needs_register(gauge))
			vec_push(&packing.gauges, gauge);
	}
	scoped(mem) size_t *passes = ecalloc(packing.gauges.count + 1, sizeof(*passes));
	gauges->passes = plan_passes(packing.gauges.count, fit_at_once, &packing, passes) ?: gauges->passes;
	for (size_t i = 0; i < packing.gauges.count; i++)
		packing.gauges.items[i]->pass = passes[i];
	gauges->passes += gauges->recorded.count > 0;
	vec_free(&packing.gauges);
	vec_free(&packing.reserved);
}

struct error *gauges_choose(struct gauges *gauges, const strings_t *names, bool with_defaults,
			    bool names_are_taken)
{
	scoped(strings) strings_t whole = event_names_rejoin(names);
	TRY(with_defaults || !whole.count ? add_defaults(gauges) : NULL);
	vec_each (name, &whole) {
		if (event_is_foreign(*name))
			vec_push(&gauges->recorded, estrdup(*name));
		else
			TRY(add_gauge(gauges, *name));
	}
	assign_passes(gauges, names_are_taken ? &whole : &(strings_t){ 0 });
	return NULL;
}

void drop_gauges(struct gauges *gauges)
{
	vec_each (gauge, &gauges->list)
		drop_gauge(gauge);
	vec_free(&gauges->list);
	drop_strings(&gauges->recorded);
}

static const char *text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

// One event may stand for several counters, as a recorder does for NAME:MIN and the like.
static bool selects(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, 0) || (starts_with(name, pattern) && name[strlen(pattern)] == ':');
}

static struct error *discover(struct gauges *gauges, struct profile *recording, const char *pattern)
{
	scoped(query) sqlite3_stmt *row = NULL;
	TRY(profile_query(recording, "SELECT name, unit FROM view_counters WHERE value IS NOT NULL", &row));
	struct error *error = NULL;
	bool found = false;
	while (profile_next_row(recording, row, &error)) {
		const char *name = text_at(row, 0), *unit = text_at(row, 1);
		found |= selects(pattern, name);
		if (selects(pattern, name) && !find_gauge(gauges, name))
			vec_push(&gauges->list, { .name = estrdup(name),
						  .unit = unit ? estrdup(unit) : NULL,
						  .kind = GAUGE_RECORDED,
						  .pass = gauges->passes - 1 });
	}
	if (!found)
		vec_push(&gauges->list,
			 { .name = estrdup(pattern),
			   .reason = estrdup("a recording of the program has no such counter; see "
					     "'tare list events PROGRAM'") });
	return error;
}

struct error *gauges_discover(struct gauges *gauges, struct profile *recording)
{
	vec_each (pattern, &gauges->recorded)
		TRY(discover(gauges, recording, *pattern));
	return NULL;
}

struct error *gauges_read_recording(const struct gauges *gauges, struct profile *recording, double *values)
{
	scoped(query) sqlite3_stmt *row = NULL;
	TRY(profile_query(recording, "SELECT name, value FROM view_counters WHERE value IS NOT NULL", &row));
	struct error *error = NULL;
	while (profile_next_row(recording, row, &error)) {
		const struct gauge *gauge = find_gauge(gauges, text_at(row, 0));
		if (gauge && gauge->kind == GAUGE_RECORDED)
			values[gauge - gauges->list.items] = sqlite3_column_double(row, 1);
	}
	return error;
}
