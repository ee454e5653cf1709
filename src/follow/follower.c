#include "follow/follower.h"

#include "base/thread.h"

void follower_notice(struct follower *follower, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	event_queue_post(&follower->events, (struct follow_event){ .text = evformat(format, arguments) });
	va_end(arguments);
}

bool follower_must_intercept(const struct follower *follower)
{
	vec_each (interceptor, &follower->interceptors)
		if ((*interceptor)->is_asked_for)
			return true;
	return false;
}

bool follower_missed_programs(const struct follower *follower)
{
	return follower->host.board->missed_execs;
}

double follower_refining_seconds(struct follower *follower)
{
	LOCKED(&follower->lock);
	return (double)follower->booked_refining_ticks * follower->ticks.seconds_per_tick;
}

bool follower_has_unfollowed(struct follower *follower)
{
	LOCKED(&follower->lock);
	if (!follower->is_working)
		return false;
	bool has_unfollowed =
		follower_missed_programs(follower) || (follower->is_attached && follower->adoptees.count);
	for (uint32_t space = 1; space <= follower->space_count && space <= MISS_BUCKETS; space++)
		has_unfollowed |= follower_misses(follower, space).forks;
	return has_unfollowed;
}

struct space *follower_space_at(const struct follower *follower, pid_t pid, double time)
{
	struct space *space = map_pointer(&follower->by_pid, pid);
	while (space && space->previous && space->started > time)
		space = space->previous;
	return space;
}

struct space *follower_space_numbered(const struct follower *follower, uint32_t id)
{
	return map_pointer(&follower->by_id, id);
}

struct misses follower_misses(const struct follower *follower, uint32_t space)
{
	return follower->host.board->misses[space % MISS_BUCKETS];
}

bool follower_set_observer(struct follower *follower, pid_t pid, uint64_t address, double cost_s)
{
	LOCKED(&follower->lock);
	struct space *space = map_pointer(&follower->by_pid, pid);
	if (!space || !space_tell(space, observer, address))
		return false;
	space->observer_cost = address ? cost_s : 0;
	return true;
}

int64_t follower_function_id(struct follower *follower, pid_t pid, uint32_t slot)
{
	LOCKED(&follower->lock);
	const struct space *space = map_pointer(&follower->by_pid, pid);
	uint32_t index;
	const struct placement *placement = space ? space_with_slot(space, slot, &index) : NULL;
	return placement ? module_function_id(placement->planned->module,
					      placement->planned->plan.probes.items[index].symbol)
			 : 0;
}
