#include "simulate/tally.h"

#include <string.h>
#include <sys/param.h>

static bool same_place(struct source_place a, struct source_place b)
{
	return a.function == b.function && a.file == b.file && a.line == b.line;
}

static uint64_t *events_at(struct tally *tally, struct source_place place)
{
	// Places with the same hash take the keys that follow it.
	for (uint64_t key =
		     hash_number(hash_number(place.function) ^ place.file << 32 ^ (uint32_t)place.line);
	     ; key++) {
		struct map_entry *entry = map_insert(&tally->by_place, key);
		if (!entry->number) {
			vec_push(&tally->lines, { .place = place });
			entry->number = tally->lines.count;
		}
		if (same_place(tally->lines.items[entry->number - 1].place, place))
			return tally->lines.items[entry->number - 1].events;
	}
}

static uint64_t total_runs(const struct traced_code *code, unsigned workers, bool of_step, uint32_t index)
{
	uint64_t runs = 0;
	for (unsigned worker = 0; worker < workers; worker++) {
		const struct executions *executions = code->executions[worker];
		runs += of_step ? executions->steps[index] : executions->paths[index];
	}
	return runs;
}

// How often each step of one trace ran. Its paths all start at its first step.
struct trace_runs {
	struct cache_path longest;
	uint64_t ending_at[UINT8_MAX + 1];
};

struct tallier {
	struct tally *tally;
	struct locator *locator;
	const struct model *model;
	const struct traced_code *code;
	struct source_place place; // Of the latest instruction, and its events.
	uint64_t *events;
};

static void add_step(struct tallier *tallier, uint16_t module, uint32_t site, uint64_t runs, bool with_misses)
{
	const struct traced_code *code = tallier->code;
	const struct cache_step *step = &code->image->steps[site];
	if (step->kind == CACHE_FETCH || !tallier->events) {
		struct source_place place = locator_find(tallier->locator, code, module, step->offset);
		if (!tallier->events || !same_place(place, tallier->place))
			tallier->events = events_at(tallier->tally, place);
		tallier->place = place;
	}
	uint64_t *events = tallier->events;
	events[step->kind == CACHE_FETCH ? IR : step->kind == CACHE_READ ? DR : DW] += runs;
	if (step->kind == CACHE_FETCH && step->flags)
		events[step->flags & CACHE_INDIRECT ? BI : BC] += runs;
	for (unsigned a = 0; with_misses && a < MAX_ANALYSES; a++)
		if (analyses[a]->attribute && code->states.of[a])
			analyses[a]->attribute(tallier->model, code->states.of[a], site, step, events);
}

// The paths of a trace are neighbours, apart from those that faults add later. So a trace may come here
// more than once, and `visited` keeps what belongs to a site, not to a path, from being added twice.
static void add_trace(struct tallier *tallier, struct trace_runs *trace, uint8_t *visited)
{
	const struct cache_step *steps = &tallier->code->image->steps[trace->longest.first_step];
	uint64_t runs = 0;
	for (unsigned i = 1; i <= trace->longest.step_count; i++)
		runs += trace->ending_at[i];
	for (unsigned i = 0; i < trace->longest.step_count; i++) {
		uint32_t site = trace->longest.first_step + i;
		bool is_new = !isset(visited, site);
		setbit(visited, site);
		if (!step_is_repeated(&steps[0]) && !step_is_vector(&steps[i]))
			add_step(tallier, trace->longest.module, site, runs, is_new);
		else if (is_new)
			add_step(tallier, trace->longest.module, site,
				 total_runs(tallier->code, tallier->model->threads + 1, true, site), true);
		runs -= trace->ending_at[i + 1];
		trace->ending_at[i + 1] = 0;
	}
	trace->longest.step_count = 0;
}

void tally_add_image(struct tally *tally, struct locator *locator, const struct model *model,
		     const struct traced_code *code)
{
	struct tallier tallier = { .tally = tally, .locator = locator, .model = model, .code = code };
	scoped(mem) uint8_t *visited = ecalloc(CACHE_MAX_STEPS / CHAR_BIT, 1);
	struct trace_runs trace = { 0 };
	uint32_t path_count = MIN(atomic_load(&code->image->path_count), CACHE_MAX_PATHS);
	for (uint32_t id = 0; id < path_count; id++) {
		uint64_t runs = total_runs(code, model->threads + 1, false, id);
		struct cache_path path;
		if (!runs || !traced_code_path(code, id, &path))
			continue;
		if (path.first_step != trace.longest.first_step)
			add_trace(&tallier, &trace, visited);
		if (path.step_count > trace.longest.step_count)
			trace.longest = path;
		trace.ending_at[path.step_count] += runs;
	}
	add_trace(&tallier, &trace, visited);
}

void tally_add_tally(struct tally *tally, const struct tally *other)
{
	vec_each (line, &other->lines) {
		uint64_t *events = events_at(tally, line->place);
		for (unsigned event = 0; event < EVENT_COUNT; event++)
			events[event] += line->events[event];
	}
}

void tally_write(const struct tally *tally, const struct model *model, struct profile *profile, int64_t run,
		 uint64_t totals[EVENT_COUNT])
{
	bool branches = model->branch_sim;
	profile_write(profile, "DELETE FROM cache_line WHERE run = ?", run);
	vec_each (line, &tally->lines) {
		const int64_t *n = (const int64_t *)line->events;
		struct source_place place = line->place;
		profile_write(
			profile,
			"INSERT INTO cache_line VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			run, place.function, sql_id(place.file), sql_integer_if(place.file, place.line),
			n[IR], n[I1MR], n[ILMR], n[DR], n[D1MR], n[DLMR], n[DW], n[D1MW], n[DLMW],
			sql_integer_if(branches, n[BC]), sql_integer_if(branches, n[BCM]),
			sql_integer_if(branches, n[BI]), sql_integer_if(branches, n[BIM]));
		for (unsigned event = 0; event < EVENT_COUNT; event++)
			totals[event] += line->events[event];
	}
}

void drop_tally(struct tally *tally)
{
	vec_free(&tally->lines);
	drop_map(&tally->by_place);
}
