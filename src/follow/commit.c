// Makes a space's code what its users want.
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "follow/locate.h"
#include "patch/remote_call.h"
#include "patch/toggle.h"

// Leaves the area 0 if the kernel puts it out of reach.
static struct error *map_area_at(struct space *space, struct frozen *frozen, struct placement *placement,
				 uint64_t hint)
{
	const struct plan *plan = &placement->planned->plan;
	long address, ignored;
	frozen->foothold = frozen->foothold ?: space->foothold;
	TRY(remote_system_call(frozen, SYS_mmap,
			       (uint64_t[6]){ hint, area_size(plan), PROT_READ | PROT_EXEC,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1ULL },
			       &address));
	space->foothold = frozen->foothold;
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
	TRY(map_area_at(space, frozen, placement, area_hint(plan, placement->place.bias)));
	if (!placement->place.area) {
		scoped(mappings) struct mappings mappings = { 0 };
		TRY(proc_mappings(frozen->threads.items[0].tid, &mappings));
		TRY(map_area_at(space, frozen, placement,
				area_find_room(plan, placement->place.bias, &mappings)));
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
	struct agent_module module = area_describe(plan, placement->place);
	remote_write(frozen->memory,
		     STATE_ADDRESS(space, modules) + (placement->listing - 1) * sizeof(module), &module,
		     sizeof(module));
	placement->written = module.sites;
	return NULL;
}

static struct toggle toggle_for(struct placement *placement, uint32_t patch, bool wanted)
{
	return (struct toggle){ &placement->planned->plan, placement->place, patch, wanted,
				.owner = placement };
}

// A NULL reason means that another try may succeed.
static void fail(struct space *space, const struct commit *commit, struct change change, const char *reason)
{
	struct patch_state *state = &change.placement->patches.items[change.patch];
	bool is_hook = change.patch < change.placement->planned->plan.hooks;
	if (reason || is_hook) {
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

static void apply_changes(struct space *space, const struct commit *commit, struct frozen *frozen,
			  bool has_run)
{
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

void space_commit_frozen(struct space *space, const struct commit *commit, struct frozen *frozen)
{
	apply_changes(space, commit, frozen, !commit->only);
}

struct job {
	struct space *space;
	const struct commit *commit;
	bool must_be_clear;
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
	space_commit_frozen(job->space, job->commit, frozen);
	return NULL;
}

static struct error *hold(struct space *space, struct freeze_order order, struct stop *stop)
{
	order.pid = space->pid;
	if (order.only)
		return freeze(&order, stop);
	order.is_gated = is_gated;
	uint64_t held = space->agent + AGENT_HELD_AT;
	*stop = (struct stop){ 0 };
	if (!remote_write(space->memory, held, &(uint32_t){ 1 }, sizeof(uint32_t)))
		return error_os(ESRCH, "process %d", space->pid);
	struct error *error = freeze(&order, stop);
	remote_write(space->memory, held, &(uint32_t){ 0 }, sizeof(uint32_t));
	return error;
}

struct error *space_commit(struct space *space, const struct commit *commit, struct stop *stop)
{
	struct freeze_order order = { .only = commit->only,
				      .work = do_commit,
				      .context = &(struct job){ space, commit } };
	vec_each (change, &space->changes)
		order.needs_hands |= !change->placement->place.area &&
				     change->placement->patches.items[change->patch].users;
	return hold(space, order, stop);
}

static struct error *do_park(void *context, struct frozen *frozen)
{
	const struct job *job = context;
	struct space *space = job->space;
	TRY(check_identity(space, frozen));
	scoped(vec) addresses_t interrupted =
		job->must_be_clear ? frozen_interrupted_addresses(frozen) : (addresses_t){ 0 };
	vec_each (pc, &interrupted)
		if (space_locate(space, *pc).kind != CODE_PROGRAM)
			return error_new("a signal has interrupted a probe");
	scoped(vec) toggles_t toggles = { 0 };
	vec_each (placement, &space->placements)
		for (uint32_t patch = 0; patch < (*placement)->patches.count && patch < (*placement)->written;
		     patch++)
			vec_push(&toggles, toggle_for(*placement, patch, false));
	toggles_apply(&toggles, frozen, false);
	toggles_clear_islands(&toggles, frozen);
	space_tell(space, retired, 1);
	space_tell(space, parked_as, space->agent_image->identity);
	return NULL;
}

// The gates go too, so no thread is left asleep behind one.
struct error *space_park(struct space *space, struct parking parking)
{
	struct freeze_order order = { space->pid, .is_patient = parking.is_patient, .work = do_park,
				      .context = &(struct job){ space, NULL, parking.must_be_clear } };
	return freeze(&order, &(struct stop){ 0 });
}
