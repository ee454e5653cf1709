#include "simulate/analysis.h"

#include "simulate/pages.h"

const struct analysis *const analyses[MAX_ANALYSES] = { &cache_hierarchy, &branch_prediction, &miss_curve };

static bool is_wanted(const struct analysis *analysis, const struct model *model)
{
	for (unsigned phase = 0; phase < analysis->phase_count; phase++)
		if (analysis->lanes(model, phase))
			return true;
	return false;
}

struct states states_create(const struct model *model, enum scope scope)
{
	struct states states = { 0 };
	for (unsigned i = 0; i < MAX_ANALYSES; i++) {
		size_t size = is_wanted(analyses[i], model) ? analyses[i]->state_size(model, scope) : 0;
		states.of[i] = size ? pages_allocate(size) : NULL;
	}
	return states;
}

void states_destroy(struct states *states, const struct model *model, enum scope scope)
{
	for (unsigned i = 0; i < MAX_ANALYSES; i++)
		if (states->of[i])
			pages_free(states->of[i], analyses[i]->state_size(model, scope));
	*states = (struct states){ 0 };
}
