#include "follow/loading.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "binary/libraries.h"
#include "follow/intercepts.h"
#include "follow/spaces.h"

enum {
	SMALL_PROGRAM =
		256 << 10,       // bytes of code: it is probed from its first call, however slow the machine
	STATIC_LIBC = 768 << 10, // on top, for one that carries its C library
};

#define KEPT_FOR_PROBES_S (BUDGET_GRACE_S / 3)
#define SCANNED_BYTES_A_SECOND 3e9 // of a file in the page cache: 1 to 6 GB were measured
#define NEGLIGIBLE_S 0.0005

// Threads, processes and libraries are made in these, and exceptions thrown.
static bool has_vital_hooks(const struct image *image)
{
	static const char *const vital[] = { "libc.so*", "libc-2.*",  "libpthread[.-]*",
					     "ld-musl*", "libgcc_s*", NULL };
	return is_dynamic_loader(image) || matches_any(image->name, vital);
}

// These make their system calls through the C library, and are large.
static bool has_no_hooks(const struct image *image)
{
	return matches_any(image->name, (const char *const[]){ "libm.so*", "libstdc++.so*", NULL });
}

static bool is_static(const struct image *image)
{
	GElf_Phdr loader;
	return !image_program_header(image, PT_INTERP, &loader) && !is_dynamic_loader(image);
}

struct module *loading_open(struct follower *follower, pid_t pid, const char *path)
{
	char name[PATH_MAX] = "";
	struct stat status;
	bool is_link = starts_with(path, "/proc/") && readlink(path, name, sizeof(name) - 1) > 0;
	if (stat(path, &status) || !(is_link || realpath(path, name)))
		return NULL;
	return modules_find(follower->modules, pid,
			    &(struct mapping){ .inode = status.st_ino, .path = name });
}

// What the program would wait, with the modules that it waits for already.
static bool is_affordable(struct follower *follower, const struct planned_module *planned)
{
	double seconds = planned->state == PLANNED ? (double)planned->plan.patches.count * follower->patch_s
						   : 2 * planner_foresee(&follower->planner, planned);
	vec_each (other, &follower->planner.busy)
		seconds += (*other)->is_whole && *other != planned
				   ? planner_foresee(&follower->planner, *other)
				   : 0;
	return seconds < budget_reserve(follower->budget, follower_time(follower)) - KEPT_FOR_PROBES_S;
}

// A program that is small with its libraries is probed whole, however slow the machine is just now.
static bool is_part_of_small_program(struct follower *follower, struct planned_module *planned)
{
	if (!planned->bytes_so_far)
		planned->bytes_so_far = follower->chosen_bytes += code_size_of(planned->module->image);
	return planned->bytes_so_far <= SMALL_PROGRAM;
}

static bool is_worth_waiting_for(struct follower *follower, struct planned_module *planned, bool is_program)
{
	const struct image *image = planned->module->image;
	bool may_choose = follower->client.may_choose(follower->client.context, image);
	if (has_vital_hooks(image) || (follower->budget->follows_all && (may_choose || !has_no_hooks(image))))
		return true;
	if (planned->state != UNPLANNED && !planned->is_whole)
		return false;
	if ((may_choose || is_program) && is_part_of_small_program(follower, planned))
		return true;
	if (is_program && code_size_of(image) <= SMALL_PROGRAM + (is_static(image) ? STATIC_LIBC : 0U))
		return true;
	// A small library of the system's is less likely to matter than the large module that needs the
	// reserve.
	if (!may_choose || (follower->has_put_off && is_system_library(image->path)))
		return false;
	bool fits = is_affordable(follower, planned);
	follower->has_put_off |= !fits;
	return fits;
}

bool loading_plan(struct follower *follower, struct module *module, bool is_program)
{
	struct planned_module *planned = planner_find(&follower->planner, module);
	bool is_whole = is_worth_waiting_for(follower, planned, is_program);
	if (!is_whole && !planned->interceptors)
		return false;
	planner_start(&follower->planner, planned, is_whole, follower->cores);
	return true;
}

bool loading_is_put_off(struct follower *follower, struct module *program)
{
	return is_static(program->image) && !loading_plan(follower, program, true);
}

static bool may_be_module(const struct mapping *mapping)
{
	return mapping->executable && !mapping->shared && mapping->path[0] == '/' &&
	       !starts_with(mapping->path, "/memfd:tare");
}

// NULL unless it is new to the space.
static struct placement *add(struct follower *follower, struct space *space, struct module *module,
			     uint64_t address, uint64_t offset)
{
	uint64_t bias;
	bool is_new = false;
	if (!module || !image_bias(module->image, address, offset, &bias))
		return NULL;
	struct placement *placement =
		space_add(space, planner_find(&follower->planner, module), bias, &is_new);
	space->parks_threads |= placement->planned->switches_contexts;
	vec_each (interceptor, &follower->interceptors)
		if (is_new && (*interceptor)->met)
			(*interceptor)->met((*interceptor)->context, space, module->image);
	return is_new ? placement : NULL;
}

static struct placement *add_mapping(struct follower *follower, struct space *space,
				     const struct mapping *mapping)
{
	if (!may_be_module(mapping))
		return NULL;
	return add(follower, space, modules_find(follower->modules, space->pid, mapping), mapping->start,
		   mapping->offset);
}

// After a `wrgsbase` any probe would write to the program's memory, so this cannot wait for a plan.
static void scan_for_gs(struct follower *follower, struct planned_module *planned)
{
	const struct image *image = planned->module->image;
	double affordable_s =
		follower->budget->follows_all
			? INFINITY
			: fmax(budget_reserve(follower->budget, follower_time(follower)) / 4, NEGLIGIBLE_S);
	if (planned->is_scanned || has_vital_hooks(image) || has_no_hooks(image) ||
	    (double)code_size_of(image) > affordable_s * SCANNED_BYTES_A_SECOND)
		return;
	planned->is_scanned = true;
	planned->writes_gs = seems_to_write_gs(image);
}

static void meet(struct follower *follower, struct space *space, struct placement *placement, bool is_program)
{
	if (!placement)
		return;
	struct planned_module *planned = placement->planned;
	// A static program that has an agent has nothing else to hook.
	placement->is_unrun =
		loading_plan(follower, planned->module, is_program) ||
		(is_program && is_static(planned->module->image) && planned->state != UNPLANNED);
	if (placement->is_unrun)
		vec_push(&space->unrun, placement);
	planned->has_run_unprobed |= !placement->is_unrun || !planned->is_whole;
	scan_for_gs(follower, planned);
	if (planned->writes_gs)
		spaces_retire(follower, space, USES_GS);
}

void loading_add_all(struct follower *follower, struct space *space, pid_t tid)
{
	scoped(mem) char *link = eformat("/proc/%d/exe", tid);
	const struct module *program = loading_open(follower, space->pid, link);
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(tid, &mappings));
	vec_each (mapping, &mappings.list) {
		struct placement *placement = add_mapping(follower, space, mapping);
		if (placement && placement->planned->module == program)
			placement->planned->is_program = true;
		meet(follower, space, placement, placement && placement->planned->module == program);
	}
}

// A program may map some of a module's code a second time, as V8 does.
static bool is_start_of_code(const struct image *image, uint64_t offset)
{
	vec_each (segment, &image->segments)
		if (segment->executable && offset == (segment->offset & -4096ULL))
			return true;
	return false;
}

void loading_add_library(struct follower *follower, struct space *space, pid_t tid, uint64_t address,
			 uint64_t offset, int file)
{
	scoped(mem) char *link = eformat("/proc/%d/fd/%d", tid, file);
	struct module *module = address ? loading_open(follower, space->pid, link) : NULL;
	if (module && !is_start_of_code(module->image, offset))
		return;
	if (module)
		meet(follower, space, add(follower, space, module, address, offset), false);
	else if (!follower_misses(follower, space->id).loads) // Else some of the new ones have run.
		loading_add_all(follower, space, tid);
}

bool loading_is_ready(const struct space *space)
{
	vec_each (placement, &space->unrun)
		if ((*placement)->planned->state != PLANNED)
			return false;
	return true;
}

static bool prepare(struct follower *follower, struct space *space, struct placement *placement)
{
	struct planned_module *planned = placement->planned;
	if (planned->plan.scan.writes_gs)
		spaces_retire(follower, space, USES_GS);
	bool is_new = !placement->patches.count;
	const char *refusal = space->retired_for;
	if (!refusal && !space_prepare(space, placement))
		refusal = "its process has no room for more probes; choose some with -f";
	if (refusal && planned->plan.wanted)
		follower_notice(follower, "%s is not probed: %s", planned->module->image->name, refusal);
	if (!placement->is_closed && (refusal || is_new))
		intercepts_tell_refused(space, placement, refusal);
	planned->has_run_unprobed |= refusal != NULL;
	placement->is_closed |= refusal != NULL;
	return !refusal;
}

static void want_patches(struct follower *follower, struct space *space)
{
	vec_each (item, &space->unrun) {
		struct placement *placement = *item;
		const struct image *image = placement->planned->module->image;
		if (is_musl(image))
			space_tell(space, has_musl, 1);
		if (is_musl(image) || matches_any(image->name, (const char *const[]){ "libc[.-]*", NULL }))
			space_tell(space, has_libc, 1);
		if (!placement->is_loaded || !prepare(follower, space, placement))
			continue;
		placement->is_from_start = placement->planned->is_whole;
		if (placement->is_from_start)
			follower->client.module_ready(follower->client.context, space, placement);
	}
}

void loading_finish(struct follower *follower, struct space *space, pid_t tid)
{
	want_patches(follower, space);
	double began = clock_now();
	size_t changes = space->changes.count;
	bool is_patched = !changes || !space->unrun.count ||
			  spaces_commit(follower, space, (struct commit){ .only = tid });
	if (changes >= 1000)
		follower->patch_s = (clock_now() - began) / (double)changes;
	vec_each (placement, &space->unrun) {
		(*placement)->is_unrun = false;
		(*placement)->planned->has_run_unprobed |= !is_patched;
		if (follower->budget->follows_all) // Those of a large module count as tare's memory.
			image_release_pages((*placement)->planned->module->image);
	}
	space->unrun.count = 0;
}

bool loading_foresee(struct follower *follower, pid_t pid, const struct mappings *mappings, bool wants_probes)
{
	scoped(mem) char *link = eformat("/proc/%d/exe", pid);
	const struct module *program = loading_open(follower, pid, link);
	bool is_ready = true;
	vec_each (mapping, &mappings->list) {
		struct module *module =
			may_be_module(mapping) ? modules_find(follower->modules, pid, mapping) : NULL;
		if (!module)
			continue;
		struct planned_module *planned = planner_find(&follower->planner, module);
		bool is_vital = planned->interceptors || has_vital_hooks(module->image) ||
				(module == program && is_static(module->image));
		bool is_awaited = wants_probes && loading_plan(follower, module, module == program);
		if (is_vital)
			planner_start(&follower->planner, planned, false, 1);
		is_ready &= !(is_vital || is_awaited) || planned->state == PLANNED;
	}
	return is_ready;
}

bool loading_may_move_break(struct follower *follower, pid_t pid, const struct mappings *mappings)
{
	bool has_heap = false, has_libc = false;
	vec_each (mapping, &mappings->list) {
		const struct module *module =
			may_be_module(mapping) ? modules_find(follower->modules, pid, mapping) : NULL;
		has_heap |= !strcmp(mapping->path, "[heap]");
		if (module && has_vital_hooks(module->image))
			has_libc = true;
		else if (module && image_section_holds(module->image, ".dynstr", "brk"))
			return true;
	}
	return has_heap && !has_libc; // A static program does not show who calls them.
}

// Else the modules of a running process get probes as the budget allows.
static bool places_whole(const struct follower *follower)
{
	return follower->is_attached && (follower->host.board->is_preparing || follower->budget->follows_all);
}

void loading_add_running(struct follower *follower, struct space *space, const struct mappings *mappings)
{
	space->scanned_loads = follower_misses(follower, space->id).loads;
	vec_each (mapping, &mappings->list) {
		struct placement *placement = add_mapping(follower, space, mapping);
		if (!placement)
			continue;
		struct planned_module *planned = placement->planned;
		// A recording that begins now misses nothing.
		planned->has_run_unprobed |=
			!(space->is_bare && follower->host.board->is_preparing && planned->is_whole);
		if (space->is_bare && places_whole(follower) && planned->state == PLANNED)
			vec_push(&space->unrun, placement);
		else if (planned->state == PLANNED && !space->revision)
			prepare(follower, space, placement);
	}
	if (space->is_bare) {
		want_patches(follower, space);
		space->unrun.count = 0;
	}
}

void loading_note_unprobed(struct follower *follower, pid_t pid, const struct mappings *mappings)
{
	vec_each (mapping, &mappings->list) {
		struct module *module =
			may_be_module(mapping) ? modules_find(follower->modules, pid, mapping) : NULL;
		if (module)
			planner_find(&follower->planner, module)->has_run_unprobed = true;
	}
}

void follower_rescan(struct follower *follower, struct space *space)
{
	if (space->scanned_loads == follower_misses(follower, space->id).loads)
		return;
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(space->pid, &mappings));
	loading_add_running(follower, space, &mappings);
}

struct placement *follower_prepare(struct follower *follower, struct space *space, struct module *module,
				   double credit_s)
{
	struct placement *placement = space_find(space, module);
	if (!placement || placement->is_unrun || placement->is_closed)
		return NULL;
	struct planned_module *planned = placement->planned;
	if (planned->state == PLANNED)
		return prepare(follower, space, placement) ? placement : NULL;
	struct concurrency concurrency = budget_balance(follower->budget).concurrency;
	double cost =
		planner_foresee(&follower->planner, planned) * concurrency.saturation / concurrency.busy;
	if (!follower->planner.busy.count &&
	    cost < budget_reserve(follower->budget, follower_time(follower)) + credit_s)
		planner_start(&follower->planner, planned, false, 1);
	return NULL;
}
