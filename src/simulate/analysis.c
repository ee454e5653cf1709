#include "simulate/analysis.h"

#include "profile/profile.h"
#include "simulate/pages.h"

const struct analysis *const analyses[MAX_ANALYSES] = {
	[ANALYSIS_CACHES] = &cache_hierarchy, [ANALYSIS_BRANCHES] = &branch_prediction,
	[ANALYSIS_CURVE] = &miss_curve,       [ANALYSIS_DATA] = &data_analysis,
	[ANALYSIS_CALLS] = &call_graph,
};

void events_to_sql(const struct model *model, const uint64_t events[EVENT_COUNT], struct sql_value *values)
{
	for (unsigned event = 0; event < EVENT_COUNT; event++)
		values[event] =
			sql_integer_if(event == IR || (event < BC ? model->cache_sim : model->branch_sim),
				       (int64_t)events[event]);
}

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
	for (unsigned i = 0; i < MAX_ANALYSES; i++) {
		if (states->of[i] && analyses[i]->release)
			analyses[i]->release(states->of[i], scope);
		if (states->of[i])
			pages_free(states->of[i], analyses[i]->state_size(model, scope));
	}
	*states = (struct states){ 0 };
}
