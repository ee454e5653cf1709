#include "collect/probes/heat.h"

#define WARM_S 0.0015 // two samples at the fastest rate

bool probed_heat_has_begun(const struct probed_heat *heat)
{
	return isfinite(heat->since);
}

void probed_heat_begin(struct probed_heat *heat, double now, double cpu_s)
{
	if (!probed_heat_has_begun(heat))
		*heat = (struct probed_heat){ .since = now, .cpu_before_s = cpu_s };
}

void probed_heat_add(struct probed_heat *heat, double time, double seconds)
{
	heat->seconds += time >= heat->since ? seconds : 0;
}

void heat_begin_sample(struct heat *heat, double seconds)
{
	heat->seconds += seconds;
	heat->serial++;
}

static void *need(struct map *map, const void *key, size_t size)
{
	struct map_entry *entry = map_insert(map, (uintptr_t)key);
	return entry->pointer = entry->pointer ?: ecalloc(1, size);
}

bool heat_add(struct heat *heat, struct module *module, const struct symbol *symbol, double seconds)
{
	struct function_heat *function = need(&heat->functions, symbol, sizeof(*function));
	if (function->last_sample == heat->serial)
		return false;
	*function =
		(struct function_heat){ function->samples + 1, function->seconds + seconds, heat->serial };
	struct module_heat *whole = need(&heat->modules, module, sizeof(*whole));
	whole->module = module;
	whole->seconds += whole->last_sample == heat->serial ? 0 : seconds;
	whole->last_sample = heat->serial;
	if (function->seconds >= WARM_S && function->seconds - seconds < WARM_S)
		vec_push(&whole->warm, symbol);
	return true;
}

struct function_heat heat_of(const struct heat *heat, const struct symbol *symbol)
{
	const struct function_heat *function = map_pointer(&heat->functions, (uintptr_t)symbol);
	return function ? *function : (struct function_heat){ 0 };
}

void drop_heat(struct heat *heat)
{
	map_each (entry, &heat->modules)
		vec_free(&((struct module_heat *)entry->pointer)->warm);
	drop_map_and_values(&heat->modules);
	drop_map_and_values(&heat->functions);
}
