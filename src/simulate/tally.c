#include "simulate/tally.h"

#include <string.h>
#include <sys/param.h>

#include "simulate/steps.h"

static bool same_place(struct source_place a, struct source_place b)
{
	return a.function == b.function && a.file == b.file && a.line == b.line;
}

static uint64_t step_runs(const struct traced_code *code, const struct model *model, uint32_t site)
{
	uint64_t runs = 0;
	for (unsigned worker = 0; worker <= model->threads; worker++)
		runs += code->executions[worker]->steps[site];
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
	struct site_runs *sites; // Of the data references, with model.data.
	uint32_t site_count;
};

static void add_step(struct tallier *tallier, uint16_t module, uint32_t site, uint64_t runs, bool with_misses)
{
	const struct traced_code *code = tallier->code;
	const struct cache_step *step = &code->image->steps[site];
	if (step->kind == CACHE_FETCH || !tallier->events) {
		struct source_place place = locator_find(tallier->locator, code, module, step->offset);
		if (!tallier->events || !same_place(place, tallier->place))
			tallier->events = sums_row(&tallier->tally->lines, place)->events;
		tallier->place = place;
	}
	uint64_t *events = tallier->events;
	events[references_event(step)] += runs;
	if (step->kind != CACHE_FETCH && site < tallier->site_count)
		tallier->sites[site] = (struct site_runs){ tallier->place, tallier->sites[site].runs + runs };
	if (step->kind == CACHE_FETCH && step->flags & CACHE_BRANCHES)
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
		if (model_only_counts(tallier->model) ||
		    (!step_is_repeated(&steps[0]) && !step_is_vector(&steps[i])))
			add_step(tallier, trace->longest.module, site, runs, is_new);
		else if (is_new)
			add_step(tallier, trace->longest.module, site,
				 step_runs(tallier->code, tallier->model, site), true);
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
	uint32_t path_count = traced_code_path_count(code);
	scoped(mem) uint64_t *path_runs = traced_code_runs(code, model, path_count);
	tallier.site_count = model->data ? traced_code_step_count(code) : 0;
	scoped(mem) struct site_runs *sites = tallier.sites = ecalloc(tallier.site_count, sizeof(*sites));
	for (uint32_t id = 0; id < path_count; id++) {
		uint64_t runs = path_runs[id];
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
	if (model->data)
		data_lines_add_image(&tally->data, code, sites, tallier.site_count);
}

void tally_add_lines(struct tally *tally, const struct tally *other)
{
	vec_each (line, &other->lines) {
		uint64_t *events = sums_row(&tally->lines, line->key)->events;
		for (unsigned event = 0; event < EVENT_COUNT; event++)
			events[event] += line->events[event];
	}
}

void tally_add_tally(struct tally *tally, const struct tally *other)
{
	tally_add_lines(tally, other);
	data_lines_add(&tally->data, &other->data);
}

void tally_totals(const struct tally *tally, uint64_t totals[EVENT_COUNT])
{
	memset(totals, 0, EVENT_COUNT * sizeof(*totals));
	vec_each (line, &tally->lines)
		for (unsigned event = 0; event < EVENT_COUNT; event++)
			totals[event] += line->events[event];
}

static void write_lines(const struct tally *tally, const struct model *model, struct profile *profile,
			int64_t run)
{
	profile_write(profile,
		      model->cache_sim ? "DELETE FROM cache_line WHERE run = ?"
				       : "DELETE FROM instruction_line WHERE run = ?",
		      run);
	vec_each (line, &tally->lines) {
		struct source_place place = line->key;
		struct sql_value values[4 + EVENT_COUNT + 1] = { sql_integer(run),
								 sql_integer(place.function),
								 sql_id(place.file),
								 sql_integer_if(place.file, place.line) };
		events_to_sql(model, line->events, &values[4]);
		profile_write_values(profile,
				     model->cache_sim ? "INSERT INTO cache_line VALUES (?, ?, ?, ?, ?, ?, ?, "
							"?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
						      : "INSERT INTO instruction_line VALUES (?1, ?2, ?3, "
							"?4, ?5, ?14, ?15, ?16, ?17)",
				     values);
	}
}

void tally_write(const struct tally *tally, struct locator *locator, const struct model *model,
		 const struct states *states, int64_t run)
{
	struct profile *profile = locator->opener.modules.profile;
	uint64_t totals[EVENT_COUNT];
	tally_totals(tally, totals);
	write_lines(tally, model, profile, run);
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		if (analyses[a]->save && states->of[a])
			analyses[a]->save(&(struct saving){ model, states->of[a], tally, totals, locator,
							    profile, run });
}

void drop_tally(struct tally *tally)
{
	sums_free(&tally->lines);
	sums_free(&tally->data);
}
