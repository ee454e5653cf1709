// Makes a space's code what its users want.
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "follow/intercepts.h"
#include "follow/locate.h"
#include "patch/remote_call.h"
#include "patch/toggle.h"

// Leaves the area 0 if the kernel puts it out of reach.
static struct error *map_area_at(struct space *space, struct frozen *frozen, struct placement *placement,
				 uint64_t hint)
{
	const struct plan *plan = &placement->planned->plan;
	long address, ignored;
	frozen->cave = frozen->cave ?: space->cave;
	TRY(remote_system_call(frozen, SYS_mmap,
			       (uint64_t[6]){ hint, area_size(plan), PROT_READ | PROT_EXEC,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1ULL },
			       &address));
	space->cave = frozen->cave;
	if (address < 0)
		return error_os((int)-address, "map memory for its probes");
	if (!area_is_in_reach(plan, placement->place.bias, address))
		return remote_system_call(frozen, SYS_munmap, (uint64_t[6]){ address, area_size(plan) },
					  &ignored);
	placement->place.area = address;
	uint32_t is_locked = 0;
	remote_read(frozen->memory, STATE_ADDRESS(space, locks_mappings), &is_locked, sizeof(is_locked));
	if (is_locked) // It would count towards the program's limit.
		error_free(remote_system_call(frozen, SYS_munlock, (uint64_t[6]){ address, area_size(plan) },
					      &ignored));
	return NULL;
}

// The list of mappings is as long as that of the libraries, so it is read only if the first try fails.
static struct error *map_area(struct space *space, struct frozen *frozen, struct placement *placement)
{
	const struct plan *plan = &placement->planned->plan;
	size_t free_listing = 0;
	while (free_listing < space->listed.count && space->listed.items[free_listing])
		free_listing++;
	if (free_listing == MOST_MODULES)
		return error_new("a process can have probes in %d modules at once; choose some with -f",
				 MOST_MODULES);
	if (space->is_sandboxed)
		return error_new("its process filters its system calls");
	// The kernel gives out nothing next to a program, and a library that is being loaded could have taken
	// any place.
	bool is_aloof = !placement->is_unrun && !placement->planned->is_program;
	uint64_t bias = placement->place.bias;
	TRY(map_area_at(space, frozen, placement,
			is_aloof ? area_aloof_hint(plan, bias, space->aloof_bytes) : area_hint(plan, bias)));
	space->aloof_bytes += is_aloof ? area_size(plan) : 0;
	if (!placement->place.area) {
		scoped(mappings) struct mappings mappings = { 0 };
		TRY(proc_mappings(frozen->threads.items[0].tid, &mappings));
		TRY(map_area_at(space, frozen, placement, area_find_room(plan, bias, &mappings)));
	}
	if (!placement->place.area)
		return error_new("there is no free memory within reach of it");
	if (free_listing == space->listed.count)
		vec_push(&space->listed, NULL);
	space->listed.items[free_listing] = placement;
	placement->listing = free_listing + 1;
	space_tell(space, module_count, space->listed.count);
	return NULL;
}

static void list_area(struct space *space, struct placement *placement)
{
	struct agent_module module = area_describe(&placement->planned->plan, placement->place);
	remote_write(space->memory, STATE_ADDRESS(space, modules) + (placement->listing - 1) * sizeof(module),
		     &module, sizeof(module));
	placement->written = module.sites;
}

static struct error *update_area(struct space *space, struct frozen *frozen, struct placement *placement)
{
	const struct plan *plan = &placement->planned->plan;
	if (placement->is_closed)
		return error_new("the program changes its code");
	if (placement->written == plan->patches.count)
		return NULL;
	TRY(placement->place.area ? NULL : map_area(space, frozen, placement));
	TRY(area_write(frozen->memory, plan, placement->place, placement->written, space->agent_image,
		       space->agent));
	list_area(space, placement);
	return NULL;
}

static struct toggle toggle_for(struct placement *placement, uint32_t patch, bool wanted)
{
	return (struct toggle){ &placement->planned->plan, placement->place, patch, wanted,
				.owner = placement };
}

static bool is_hook(struct change change)
{
	return change.patch < change.placement->planned->plan.hooks;
}

// A NULL reason means that another try may succeed.
static void fail(struct space *space, const struct commit *commit, struct change change, const char *reason)
{
	struct patch_state *state = &change.placement->patches.items[change.patch];
	if (reason || is_hook(change)) {
		state->users = 0;
	} else {
		state->is_listed = true;
		vec_push(&space->changes, change);
	}
	if (commit->on_failure)
		commit->on_failure(commit->context, change.placement, change.patch, reason);
}

static toggles_t list_toggles(struct space *space, const struct commit *commit, struct frozen *frozen)
{
	toggles_t toggles = { 0 };
	scoped(vec) __auto_type changes = space->changes;
	space->changes = (__typeof__(changes)){ 0 };
	size_t taken = commit->most ? MIN(commit->most, changes.count) : changes.count;
	for (size_t i = taken; i < changes.count; i++)
		vec_push(&space->changes, changes.items[i]);
	changes.count = taken;
	const struct placement *updated = NULL;
	scoped(error) struct error *refusal = NULL;
	vec_each (change, &changes) {
		struct patch_state *state = &change->placement->patches.items[change->patch];
		if (commit->only && !change->placement->is_unrun) {
			vec_push(&space->changes, *change);
			continue;
		}
		state->is_listed = false;
		if (!state->users != state->is_in)
			continue;
		if (state->users && change->placement != updated) {
			error_free(refusal);
			refusal = update_area(space, frozen, change->placement);
			updated = change->placement;
		}
		if (state->users && refusal)
			fail(space, commit, *change,
			     error_errno(refusal) == EAGAIN ? NULL : error_message(refusal));
		else
			vec_push(&toggles, toggle_for(change->placement, change->patch, state->users));
	}
	return toggles;
}

static void apply_changes(struct space *space, const struct commit *commit, struct frozen *frozen)
{
	bool has_run = !commit->only;
	if (space->is_bare)
		space->is_bare = !space_tell(space, is_bare, 0);
	scoped(vec) toggles_t toggles = list_toggles(space, commit, frozen);
	toggles_apply(&toggles, frozen, has_run && space->parks_threads && frozen->has_handlers);
	vec_each (toggle, &toggles) {
		struct placement *placement = toggle->owner;
		// Bytes that are neither the patch's nor the file's do not lead to its trampoline either.
		placement->patches.items[toggle->patch].is_in = toggle->wanted && toggle->is_done;
		if (toggle->wanted && !toggle->is_done)
			fail(space, commit, (struct change){ placement, toggle->patch },
			     has_run ? NULL : "its code in memory is not its file's");
	}
	space_tell(space, revision, ++space->revision);
	if (commit->meanwhile)
		commit->meanwhile(commit->context);
}

struct job {
	struct space *space;
	const struct commit *commit;
	toggles_t toggles;
	bool is_last, must_be_clear;
};

static bool is_gated(void *context, uint64_t pc)
{
	const struct placement *placement = space_at(((struct job *)context)->space, pc);
	const struct map_entry *gate =
		placement && placement->listing
			? map_find(&placement->planned->plan.wakes, pc - placement->place.bias)
			: NULL;
	return gate && placement_has(placement, gate->number);
}

// One that waits for tare is the best to borrow.
static bool is_spared(void *context, uint64_t pc)
{
	const struct space *space = ((struct job *)context)->space;
	return space->is_attached && space_locate(space, pc).kind == CODE_PROGRAM;
}

// The process may have executed another program meanwhile, without a word.
static struct error *check_identity(const struct space *space, struct frozen *frozen)
{
	uint32_t id = 0;
	if (remote_read(frozen->memory, STATE_ADDRESS(space, space), &id, sizeof(id)) && id == space->id)
		return NULL;
	return error_os(ESRCH, "process %d", space->pid);
}

static struct error *do_commit(void *context, struct frozen *frozen)
{
	struct job *job = context;
	TRY(check_identity(job->space, frozen));
	apply_changes(job->space, job->commit, frozen);
	return NULL;
}

static bool set_gates(const struct space *space, uint32_t are_closed)
{
	return remote_write(space->memory, space->agent + AGENT_HELD_AT, &are_closed, sizeof(are_closed));
}

static bool close_gates(void *job)
{
	return set_gates(((struct job *)job)->space, true);
}

static struct error *hold(struct space *space, struct freeze_order order, struct stop *stop)
{
	order.pid = space->pid;
	if (order.only)
		return freeze(&order, stop);
	order.is_spared = is_spared;
	order.is_gated = is_gated;
	order.close_gates = close_gates;
	struct error *error = freeze(&order, stop);
	set_gates(space, false);
	return error;
}

static bool needs_area(struct change change)
{
	return !change.placement->place.area && change.placement->patches.items[change.patch].users;
}

struct error *space_commit(struct space *space, const struct commit *commit, struct stop *stop)
{
	// One that mostly sleeps would else never get its first probe.
	struct freeze_order order = { .only = commit->only,
				      .may_wake = true,
				      .work = do_commit,
				      .context = &(struct job){ space, commit } };
	for (size_t i = 0; i < space->changes.count && (!commit->most || i < commit->most); i++) {
		struct change change = space->changes.items[i];
		order.needs_hands |= needs_area(change);
		const struct patch *patch = &change.placement->planned->plan.patches.items[change.patch];
		order.moves_gates |= patch->kind == PATCH_WAKE;
		order.reads_stacks |= patch->site.is_split;
	}
	return hold(space, order, stop);
}

size_t space_put_hooks_first(struct space *space)
{
	scoped(vec) __typeof__(space->changes) others = { 0 };
	size_t hooks = 0;
	vec_each (change, &space->changes)
		if (is_hook(*change))
			space->changes.items[hooks++] = *change;
		else
			vec_push(&others, *change);
	space->changes.count = hooks;
	vec_each (change, &others)
		vec_push(&space->changes, *change);
	return hooks;
}

// The commit will meet any failure again, and tell of it.
static struct error *do_map_areas(void *context, struct frozen *frozen)
{
	struct space *space = context;
	TRY(check_identity(space, frozen));
	const struct placement *tried = NULL;
	vec_each (change, &space->changes)
		if (change->placement != tried && needs_area(*change) && !change->placement->is_closed)
			error_free(map_area(space, frozen, (struct placement *)(tried = change->placement)));
	return NULL;
}

void space_map_areas(struct space *space, struct frozen *frozen, struct stop *stop)
{
	struct freeze_order order = { space->pid, .keeps_code = true, .work = do_map_areas,
				      .context = space };
	vec_each (change, &space->changes)
		order.needs_hands |= needs_area(*change);
	if (order.needs_hands)
		error_free(frozen ? do_map_areas(space, frozen) : freeze(&order, stop));
}

struct filling {
	struct space *space;
	struct placement *placement;
	struct code code;
};

static struct error *do_fill_area(void *context, struct frozen *frozen)
{
	struct filling *filling = context;
	struct space *space = filling->space;
	struct placement *placement = filling->placement;
	TRY(check_identity(space, frozen));
	TRY(area_store(frozen->memory, &placement->planned->plan, placement->place, &filling->code));
	list_area(space, placement);
	space_tell(space, revision, ++space->revision);
	return NULL;
}

void space_fill_areas(struct space *space)
{
	scoped(vec) pids_t tids = proc_threads(space->pid);
	vec_each (placement, &space->listed) {
		if (!tids.count || !*placement || (*placement)->written)
			continue;
		struct filling filling = { space, *placement,
					   area_emit(space->memory, &(*placement)->planned->plan,
						     (*placement)->place, 0, space->agent_image,
						     space->agent) };
		error_free(freeze(&(struct freeze_order){ space->pid, tids.items[tids.count - 1],
							  .stops_nobody = true, .work = do_fill_area,
							  .context = &filling },
				  &(struct stop){ 0 }));
		drop_code(&filling.code);
	}
}

static void spare_unwinder_hooks(toggles_t *toggles)
{
	for (size_t i = toggles->count; i--;)
		if (toggles->items[i].plan->patches.items[toggles->items[i].patch].kind == PATCH_UNWINDER)
			vec_swap_remove(toggles, i);
}

static struct error *do_erase(void *context, struct frozen *frozen)
{
	struct job *job = context;
	struct space *space = job->space;
	TRY(check_identity(space, frozen));
	scoped(vec) addresses_t interrupted =
		job->must_be_clear ? frozen_interrupted_addresses(frozen) : (addresses_t){ 0 };
	vec_each (pc, &interrupted)
		if (space_locate(space, *pc).kind != CODE_PROGRAM)
			return error_new("a signal has interrupted a probe");
	space->keeps_hooks = job->is_last && intercepts_may_be_unwound(space, frozen);
	if (space->keeps_hooks)
		spare_unwinder_hooks(&job->toggles);
	toggles_apply(&job->toggles, frozen, false);
	toggles_clear_islands(&job->toggles, frozen);
	vec_each (toggle, &job->toggles) {
		struct patch_state *state =
			&((struct placement *)toggle->owner)->patches.items[toggle->patch];
		state->is_in = false;
		state->is_erased = true;
	}
	if (space->keeps_hooks)
		return error_explained(EAGAIN, "an intercepted call is under way");
	if (job->is_last) {
		space_tell(space, retired, 1);
		space_tell(space, parked_as, space->agent_image->identity);
	}
	return NULL;
}

// Those that may have left bytes in the program.
static void list_traces(struct space *space, bool wants_hooks, size_t most, toggles_t *toggles)
{
	vec_each (item, &space->placements) {
		struct placement *placement = *item;
		const struct plan *plan = &placement->planned->plan;
		for (uint32_t patch = 0;
		     patch < MIN(placement->patches.count, placement->written) && toggles->count < most;
		     patch++) {
			const struct patch_state *state = &placement->patches.items[patch];
			if (is_hook((struct change){ placement, patch }) == wants_hooks &&
			    !state->is_erased &&
			    (state->is_in || state->is_listed || plan->patches.items[patch].site.island))
				vec_push(toggles, toggle_for(placement, patch, false));
		}
	}
}

// The gates go last, and cannot hold anyone while they do.
struct error *space_park_some(struct space *space, size_t most, bool *is_parked)
{
	struct job job = { space };
	list_traces(space, false, most, &job.toggles);
	job.is_last = !job.toggles.count;
	if (job.is_last)
		list_traces(space, true, SIZE_MAX, &job.toggles);
	struct freeze_order order = { space->pid, .moves_gates = job.is_last, .reads_stacks = true,
				      .work = do_erase, .context = &job };
	struct stop stop;
	struct error *error = job.is_last ? freeze(&order, &stop) : hold(space, order, &stop);
	LOG("follow", "erasing %zu patches of process %d stopped %d threads for %.0f us: %s",
	    job.toggles.count, space->pid, stop.threads, 1e6 * stop.seconds,
	    error ? error_message(error) : "done");
	vec_free(&job.toggles);
	*is_parked = job.is_last && !error;
	return error;
}

struct error *space_evict(struct space *space)
{
	struct job job = { space, .is_last = true, .must_be_clear = true };
	list_traces(space, false, SIZE_MAX, &job.toggles);
	list_traces(space, true, SIZE_MAX, &job.toggles);
	struct error *error = freeze(
		&(struct freeze_order){ space->pid, .reads_stacks = true, .work = do_erase, .context = &job },
		&(struct stop){ 0 });
	vec_free(&job.toggles);
	return error;
}
