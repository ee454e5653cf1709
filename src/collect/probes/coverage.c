#include "collect/probes/coverage.h"

#include <math.h>

#include "base/invariant.h"
#include "base/text.h"

enum { MOST_NAMED_MODULES = 3 };

static void add_state(struct coverage *coverage, const struct levels *levels, const struct probe_state *state)
{
	const struct symbol *symbol = probe_of(state)->symbol;
	double counted = (double)accounts_calls(&levels->accounts, state);
	struct map_entry *entry = map_insert(&coverage->functions, (uintptr_t)symbol);
	struct function_coverage *sum = entry->pointer = entry->pointer ?: ecalloc(1, sizeof(*sum));
	sum->planned = state->placement->planned;
	sum->symbol = symbol;
	bool is_usable =
		estimate_is_usable(&state->estimate, levels->cpu_s) && probed_heat_has_begun(&state->heat);
	sum->is_partial |= state->is_partial || !is_usable;
	if (is_usable) {
		sum->seen =
			range_sum(sum->seen, range_sum(exactly(counted), estimate_missed(&state->estimate)));
		sum->seen_s += state->heat.seconds;
		sum->watched_s +=
			state->counts || state->is_estimated ? levels->cpu_s - state->heat.cpu_before_s : 0;
	} else {
		sum->other += counted;
	}
}

void coverage_add(struct coverage *coverage, const struct client *client, const struct levels *levels)
{
	INVARIANT_LOCKED(&client->follower->lock);
	const struct space *space = levels->states.space;
	struct misses misses = follower_misses(client->follower, space->id);
	coverage->blind += misses.loads || misses.forks;
	coverage->missed_forks += misses.forks;
	vec_each (item, &space->placements) {
		struct placement *placement = *item;
		placement->planned->has_run_unprobed |= misses.forks;
		if (misses.loads && placement->is_from_start &&
		    space_find(space, placement->planned->module) == placement)
			map_insert(&coverage->exempt, (uintptr_t)placement->planned)->number +=
				!placement->was_unloaded;
	}
	vec_each (state, &levels->states.list)
		add_state(coverage, levels, *state);
}

// A program that tare did not follow may have run any module, and a library that it missed may be any
// library.
static bool has_gaps(const struct coverage *coverage, const struct client *client,
		     const struct planned_module *planned)
{
	const struct map_entry *exempt = map_find(&coverage->exempt, (uintptr_t)planned);
	return planned->has_run_unprobed || follower_missed_programs(client->follower) ||
	       (!planned->is_program && coverage->blind > (exempt ? exempt->number : 0));
}

static struct coverage with_running(const struct coverage *ended, const struct client *client)
{
	struct coverage all = { .blind = ended->blind, .missed_forks = ended->missed_forks };
	map_each (entry, &ended->exempt)
		map_insert(&all.exempt, entry->key)->number = entry->number;
	map_each (entry, &ended->functions) {
		struct function_coverage *copy = map_insert(&all.functions, entry->key)->pointer =
			ecalloc(1, sizeof(*copy));
		*copy = *(const struct function_coverage *)entry->pointer;
	}
	vec_each (levels, &client->spaces)
		coverage_add(&all, client, *levels);
	return all;
}

static struct range complete(const struct function_coverage *function, const struct heat *all)
{
	struct range calls = { NAN, function->seen.low, NAN };
	if (all && all->serial) {
		struct function_heat heat = heat_of(all, function->symbol);
		double each = heat.samples > 0 ? heat.seconds / heat.samples : INFINITY;
		calls = estimate_from_samples(function->seen, function->seen_s / each,
					      fmax(heat.seconds - function->seen_s, 0) / each,
					      fmax(all->seconds - function->watched_s, 0) /
						      function->watched_s);
	}
	double least = function->seen.low + function->other;
	return calls.likely >= least ? (struct range){ calls.likely, fmax(calls.low, least), calls.high }
				     : (struct range){ NAN, least, NAN };
}

completions_t coverage_complete(const struct coverage *coverage, const struct client *client,
				bool trusts_samples)
{
	completions_t completions = { 0 };
	scoped(coverage) struct coverage all = with_running(coverage, client);
	map_each (entry, &all.functions) {
		const struct function_coverage *function = entry->pointer;
		if (function->is_partial || has_gaps(&all, client, function->planned))
			vec_push(&completions, { function->planned->module, function->symbol,
						 complete(function, trusts_samples ? &client->heat : NULL) });
	}
	return completions;
}

struct uncounted {
	const char *name;
	double seconds;
};

static int hottest_first(const void *a, const void *b)
{
	return ORDER(((const struct uncounted *)b)->seconds, ((const struct uncounted *)a)->seconds);
}

// Those that the samples found, or without any those that were met. Gives NULL for none.
static char *list_modules(const struct coverage *coverage, const struct client *client)
{
	scoped(vec) VEC(struct uncounted) modules = { 0 };
	map_each (entry, &client->follower->planner.modules) {
		const struct planned_module *planned = entry->pointer;
		const struct module_heat *heat =
			map_pointer(&client->heat.modules, (uintptr_t)planned->module);
		if ((heat || !client->is_sampled) && has_gaps(coverage, client, planned) &&
		    selection_may_choose(&client->selection, planned->module->image))
			vec_push(&modules, { planned->module->image->name, heat ? heat->seconds : 0 });
	}
	vec_sort(&modules, hottest_first);
	char *list = NULL;
	for (size_t i = 0; i < modules.count && i <= MOST_NAMED_MODULES; i++) {
		scoped(mem) char *before = list;
		list = i == MOST_NAMED_MODULES
			       ? eformat("%s and %zu more", before, modules.count - i)
			       : eformat("%s%s%s", before ?: "", before ? ", " : "", modules.items[i].name);
	}
	return list;
}

char *coverage_describe(const struct coverage *coverage, const struct client *client)
{
	if (client->follower->budget->follows_all)
		return NULL;
	scoped(mem) char *modules = list_modules(coverage, client);
	bool missed_processes = coverage->missed_forks || follower_missed_programs(client->follower);
	if (!modules && !missed_processes && !coverage->blind)
		return NULL;
	return eformat(
		"to hold the budget, calls were counted late or not at all in %s%s%s; -f NAME or --budget "
		"none counts from the first call",
		modules
			?: missed_processes ? ""
					    : "libraries that were loaded later",
		modules && missed_processes ? ", and in " : "", missed_processes ? "short processes" : "");
}

void drop_coverage(struct coverage *coverage)
{
	drop_map_and_values(&coverage->functions);
	drop_map(&coverage->exempt);
}
