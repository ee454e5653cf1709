#include "patch/plan.h"

uint32_t plan_find_probe(const struct plan *plan, const struct symbol *symbol)
{
	uint32_t stored =
		plan->wanted ? plan->probe_of[symbol - image_symbols(plan->image)->functions.items] : 0;
	return stored ? stored - 2 : NO_INDEX;
}

void drop_plan(struct plan *plan)
{
	drop_code_scan(&plan->scan);
	free(plan->is_wanted);
	free(plan->probe_of);
	vec_free(&plan->patches);
	vec_free(&plan->probes);
	vec_free(&plan->refusals);
	vec_free(&plan->map);
	drop_map(&plan->ends);
	drop_map(&plan->wakes);
	drop_map(&plan->intercepted);
	vec_free(&plan->intercepts);
}
