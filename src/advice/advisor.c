#include "advice/advisor.h"

#include "advice/rule.h"

static const struct rule *const rules[] = { &fusion_rule, &upload_rule, &small_transfer_rule, &idle_rule,
					    &rebuild_rule };

struct advisor {
	void *states[COUNT_OF(rules)];
	double first, last;
};

struct advisor *advisor_create(void)
{
	struct advisor *advisor = ecalloc(1, sizeof(*advisor));
	advisor->first = advisor->last = NAN;
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		advisor->states[i] = ecalloc(1, rules[i]->state_size);
	return advisor;
}

void advisor_observe(struct advisor *advisor, const struct operation *operation)
{
	if (runs_on_device(operation)) {
		if (isnan(advisor->first))
			advisor->first = operation->start;
		if (!(advisor->last > operation->end) && !isnan(operation->end))
			advisor->last = operation->end;
	}
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		rules[i]->observe(advisor->states[i], operation);
}

void advisor_conclude(const struct advisor *advisor, findings_t *findings)
{
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		rules[i]->conclude(advisor->states[i], advisor->last - advisor->first, findings);
}

void drop_advisor(struct advisor **advisor)
{
	for (size_t i = 0; *advisor && i < COUNT_OF(rules); i++) {
		if (rules[i]->drop)
			rules[i]->drop((*advisor)->states[i]);
		free((*advisor)->states[i]);
	}
	free(take(*advisor));
}
