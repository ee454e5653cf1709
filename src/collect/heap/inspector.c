#include "collect/heap/inspector.h"

#include <sys/param.h>

#include "base/thread.h"
#include "launch/peek.h"

enum {
	MOST_SPACES = 256,
	LIBRARY_DEPTH = 7, // Python frames that may lie between an allocation and the script's own line
};

struct inspected {
	pid_t pid, inner_pid;
	bool has_sought_python, has_python;
	struct python_reader python;
};

static struct inspected *find_space(struct inspector *inspector, uint32_t id)
{
	struct inspected *inspected = map_pointer(&inspector->spaces, id);
	if (inspected)
		return inspected;
	if (inspector->spaces.count == MOST_SPACES)
		drop_inspector(inspector);
	LOCKED(&inspector->follower->lock);
	const struct space *space = follower_space_numbered(inspector->follower, id);
	if (!space)
		return NULL;
	inspected = map_insert(&inspector->spaces, id)->pointer = ecalloc(1, sizeof(*inspected));
	*inspected = (struct inspected){ space->pid, space->inner_pid, .python.more_lines = LIBRARY_DEPTH };
	return inspected;
}

static bool find_python(struct follower *follower, uint32_t id, struct python_runtime *runtime)
{
	LOCKED(&follower->lock);
	const struct space *space = follower_space_numbered(follower, id);
	for (size_t i = 0; space && i < space->placements.count; i++) {
		const struct placement *placement = space->placements.items[i];
		struct image *image = placement->planned->module->image;
		if (placement->is_loaded && image_is_python(image))
			return python_runtime_find(image, placement->place.bias, runtime);
	}
	return false;
}

static void copy_stack(struct inspection *inspection, pid_t tid, uint64_t sp, size_t size)
{
	vec_reserve(&inspection->stack, size);
	inspection->stack.count = peek_memory(tid, sp, inspection->stack.items, size);
}

struct inspection *inspect(struct inspector *inspector, const struct heap_stack *asker)
{
	struct inspection *inspection = ecalloc(1, sizeof(*inspection));
	struct inspected *space = find_space(inspector, asker->space);
	if (!space)
		return inspection;
	pid_t tid = space->pid == space->inner_pid ? asker->tid : proc_outer_id(space->pid, asker->tid);
	uint64_t depth = __atomic_load_n(&asker->wanted_depth, __ATOMIC_RELAXED);
	if (depth)
		copy_stack(inspection, tid, asker->rsp, MIN(depth, DEEPEST_HEAP_STACK));
	if (asker->wants_mappings)
		error_free(proc_mappings(tid, &inspection->mappings));
	if (!asker->wants_frames)
		return inspection;
	if (!space->has_sought_python)
		space->has_python = find_python(inspector->follower, asker->space, &space->python.runtime);
	space->has_sought_python = true;
	if (space->has_python && python_knows_thread(&space->python, tid))
		inspection->python = python_read_stack(&space->python, tid);
	return inspection;
}

void drop_inspection(struct inspection **inspection)
{
	if (!*inspection)
		return;
	vec_free(&(*inspection)->stack);
	drop_python_stack(&(*inspection)->python);
	drop_mappings(&(*inspection)->mappings);
	free(*inspection);
}

void drop_inspector(struct inspector *inspector)
{
	map_each (entry, &inspector->spaces)
		drop_python_reader(&((struct inspected *)entry->pointer)->python);
	drop_map_and_values(&inspector->spaces);
}
