#include "follow/intercepts.h"

bool intercepts_were_placed(const struct space *space)
{
	vec_each (placement, &space->placements)
		if ((*placement)->written && (*placement)->planned->plan.intercepted.count)
			return true;
	return false;
}

static void tell(const struct space *space, const struct plan *plan, const struct intercept *intercept,
		 const char *reason)
{
	if (reason && intercept->owner->lost)
		intercept->owner->lost(intercept->owner->context, space->id, plan->image, intercept, reason);
}

void intercepts_tell_refused(const struct space *space, const struct placement *placement, const char *reason)
{
	const struct plan *plan = &placement->planned->plan;
	vec_each (intercept, &plan->intercepts)
		tell(space, plan, intercept, reason ?: intercept->refusal);
}

void intercepts_tell_lost(const struct space *space, const struct placement *placement, uint32_t patch,
			  const char *reason)
{
	const struct plan *plan = &placement->planned->plan;
	const struct patch *hook = &plan->patches.items[patch];
	vec_each (intercept, &plan->intercepts)
		if (hook->kind == PATCH_INTERCEPT && intercept->function.start == hook->function)
			tell(space, plan, intercept, reason);
}

void intercepts_withdraw(struct space *space, struct address_range range, const char *reason)
{
	vec_each (item, &space->listed) {
		struct placement *placement = *item;
		if (!placement)
			continue;
		map_each (hook, &placement->planned->plan.intercepted) {
			uint64_t address = hook->key + placement->place.bias;
			if (address + LONGEST_PATCH <= range.start || address >= range.end ||
			    !placement_has(placement, hook->number))
				continue;
			space_want(space, placement, hook->number, -1);
			intercepts_tell_lost(space, placement, hook->number, reason);
		}
	}
}
