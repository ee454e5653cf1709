#include "follow/eviction.h"

#include <string.h>

#include "base/invariant.h"
#include "base/log.h"
#include "follow/adoption.h"
#include "follow/intercepts.h"
#include "follow/locate.h"
#include "follow/spaces.h"

#define STORM_HZ 40.0
#define LEAST_ABSENCE_S 2.0

enum { STORM_FORKS = 48 }; // more than a wrapper script makes
enum { LARGEST_RESTORED = 4 << 20 };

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

// A debugger or the program itself may have changed it too.
static bool is_as_in_file(const struct space *space, const struct mapping *mapping, const struct image *image)
{
	size_t size = mapping->end - mapping->start;
	if (size > LARGEST_RESTORED || mapping->offset + size > image->size)
		return false;
	scoped(mem) void *code = erealloc(NULL, 1, size);
	return remote_read(space->memory, mapping->start, code, size) &&
	       !memcmp(code, image->bytes + mapping->offset, size);
}

// The agent drops the private pages of these. That would unlock them.
static void list_restored(struct follower *follower, struct space *space)
{
	scoped(mappings) struct mappings mappings = { 0 };
	if (proc_status_number(space->pid, "VmLck") == 0)
		error_free(proc_mappings(space->pid, &mappings));
	struct code_mapping restored[MOST_RESTORED] = { 0 };
	size_t count = 0;
	vec_each (mapping, &mappings.list) {
		const struct placement *placement =
			mapping->executable ? space_at(space, mapping->start) : NULL;
		const struct module *module = placement && placement->place.area && mapping->inode
						      ? modules_find(follower->modules, space->pid, mapping)
						      : NULL;
		if (count < MOST_RESTORED && module && module == placement->planned->module &&
		    is_as_in_file(space, mapping, module->image))
			restored[count++] =
				(struct code_mapping){ mapping->start, mapping->end - mapping->start };
	}
	remote_write(space->memory, STATE_ADDRESS(space, restored), restored, sizeof(restored));
}

enum answer eviction_answer(struct follower *follower, struct space *space, uint64_t pc)
{
	INVARIANT_LOCKED(&follower->lock);
	space_tell(space, should_leave, 0);
	scoped(vec) pids_t threads = proc_threads(space->pid);
	if (threads.count != 1 || space->is_closed || space->retired_for || space->parks_threads ||
	    space->observer_cost > 0 || intercepts_were_placed(space) ||
	    !space_tell(space, resume_at, space_locate(space, pc).address))
		return ANSWER_DONE;
	scoped(error) struct error *error = space_evict(space);
	LOG("follow", "leaving process %d: %s", space->pid, error ? error_message(error) : "done");
	if (error)
		return ANSWER_DONE;
	list_restored(follower, space);
	follower->client.space_leaving(follower->client.context, space);
	space->leaving_at = follower_time(follower);
	spaces_end(follower, space);
	__atomic_add_fetch(&follower->host.board->missed_execs, 1, __ATOMIC_RELAXED);
	adoption_put_off(follower, space->pid, 2 * space->leaving_at + LEAST_ABSENCE_S);
	return ANSWER_LEAVE;
}
