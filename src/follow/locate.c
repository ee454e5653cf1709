#include "follow/locate.h"

#include "base/thread.h"

struct code_place space_locate(const struct space *space, uint64_t address)
{
	if (address - space->agent < AGENT_STATE_AT)
		return (struct code_place){ CODE_AGENT, address - space->agent, space->agent_image->image };
	vec_each (listed, &space->listed) {
		const struct plan *plan = *listed ? &(*listed)->planned->plan : NULL;
		if (!plan || address - (*listed)->place.area >= plan->code_size)
			continue;
		const struct code_map_entry *entry =
			code_map_find(plan->map.items, plan->map.count, address - (*listed)->place.area);
		return (struct code_place){ code_map_is_probe(entry) ? CODE_PROBE : CODE_RELOCATED,
					    plan->scan.low + (*listed)->place.bias + entry->original };
	}
	return (struct code_place){ CODE_PROGRAM, address };
}

bool space_is_intercepting(const struct space *space, uint64_t pc)
{
	struct code_place place = space_locate(space, pc);
	if (place.kind == CODE_AGENT)
		vec_each (listed, &space->listed)
			if (*listed && (*listed)->planned->plan.intercepted.count)
				return true;
	const struct placement *placement = place.kind == CODE_PROBE ? space_at(space, place.address) : NULL;
	return placement &&
	       map_find(&placement->planned->plan.intercepted, place.address - placement->place.bias);
}

static const struct space *space_of(const struct follower *follower, struct process_moment moment)
{
	return follower_space_at(follower, moment.pid, moment.time)
		       ?: follower_space_numbered(follower, moment.inherited_space);
}

uint32_t follower_space_of(struct follower *follower, struct process_moment moment)
{
	LOCKED(&follower->lock);
	const struct space *space = space_of(follower, moment);
	return space ? space->id : 0;
}

struct code_place follower_locate(struct follower *follower, struct process_moment moment, uint64_t address)
{
	LOCKED(&follower->lock);
	const struct space *space = space_of(follower, moment);
	return space ? space_locate(space, address) : (struct code_place){ CODE_PROGRAM, address };
}
