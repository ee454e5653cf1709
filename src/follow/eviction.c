#include "follow/eviction.h"

#include "base/invariant.h"
#include "base/log.h"
#include "follow/adoption.h"
#include "follow/intercepts.h"
#include "follow/locate.h"
#include "follow/spaces.h"

#define STORM_HZ 40.0
#define LEAST_ABSENCE_S 2.0

enum { STORM_FORKS = 48 }; // more than a wrapper script makes

void eviction_beat(struct follower *follower)
{
	INVARIANT_LOCKED(&follower->lock);
	if (follower->expects_named || follower_must_intercept(follower))
		return;
	double now = follower_time(follower);
	vec_each (item, &follower->spaces) {
		struct space *space = *item;
		uint32_t forks = follower_misses(follower, space->id).forks - space->storm.forks;
		if (forks < STORM_FORKS)
			continue;
		if (forks > STORM_HZ * (now - space->storm.since))
			space_tell(space, should_leave, 1);
		space->storm = (struct storm){ space->storm.forks + forks, now };
	}
}

enum answer eviction_answer(struct follower *follower, struct space *space, uint64_t pc)
{
	INVARIANT_LOCKED(&follower->lock);
	space_tell(space, should_leave, 0);
	scoped(vec) pids_t threads = proc_threads(space->pid);
	if (threads.count != 1 || space->is_closed || space->is_retired || space->parks_threads ||
	    space->observer_cost > 0 || intercepts_were_placed(space) ||
	    !space_tell(space, resume_at, space_locate(space, pc).address))
		return ANSWER_DONE;
	scoped(error) struct error *error = space_evict(space);
	LOG("follow", "leaving process %d: %s", space->pid, error ? error_message(error) : "done");
	if (error)
		return ANSWER_DONE;
	follower->client.space_leaving(follower->client.context, space);
	space->leaving_at = follower_time(follower);
	spaces_end(follower, space);
	__atomic_add_fetch(&follower->host.board->missed_execs, 1, __ATOMIC_RELAXED);
	adoption_put_off(follower, space->pid, 2 * space->leaving_at + LEAST_ABSENCE_S);
	return ANSWER_LEAVE;
}
