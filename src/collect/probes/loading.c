// Places probes in a process's modules as they are loaded, and takes them out again.
#include "base/text.h"
#include "collect/devices/jvm_start.h"
#include "collect/probes/prober.h"
#include "patch/freeze.h"

enum { MOST_MAPPING_ATTEMPTS = 5, STUBS_A_PROBE = 4, SPARE_STUBS = 2048 };

static struct planned_module *plan_for(struct prober *prober, struct module *module)
{
	struct planned_module *planned = map_pointer(&prober->plans, (uintptr_t)module);
	if (planned)
		return planned;
	planned = map_insert(&prober->plans, (uintptr_t)module)->pointer = ecalloc(1, sizeof(*planned));
	planned->module = module;
	bool chosen = selection_enter(&prober->selection, module->image);
	plan_module(&planned->plan, module->image, chosen ? selection_wants : NULL, &prober->selection,
		    !prober->session->options->count_only);
	vec_each (refusal, &planned->plan.refusals)
		rows_write_refusal(prober, planned, refusal->symbol, refusal->reason);
	return planned;
}

static bool may_be_module(const struct mapping *mapping)
{
	return mapping->executable && !mapping->shared && mapping->path[0] == '/' &&
	       !starts_with(mapping->path, "/memfd:tare");
}

static bool was_examined(const struct space *space, uint64_t address)
{
	vec_each (range, &space->examined)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}

static void note_if_stripped(struct prober *prober, const struct space *space, struct image *image)
{
	scoped(mem) char *program = realpath(prober->session->program.executable, NULL);
	bool is_program = space->id == 1 && program && !strcmp(program, image->path);
	if (is_program && !is_java_launcher(program) && image_symbols(image)->stripped)
		session_notice(prober->session, STRIPPED_NOTICE, image->name);
}

static bool find_new_module(struct prober *prober, struct space *space, const struct mappings *mappings)
{
	vec_each (mapping, &mappings->list) {
		if (!may_be_module(mapping) || was_examined(space, mapping->start))
			continue;
		struct module *module = modules_find(&prober->session->modules, space->process->pid, mapping);
		uint64_t bias;
		bool usable = module && image_bias(module->image, mapping->start, mapping->offset, &bias);
		struct address_range range = { mapping->start, mapping->end };
		if (usable)
			range = (struct address_range){ (module->image->low + bias) & -4096UL,
							module->image->high + bias };
		vec_push(&space->examined, range);
		if (!usable)
			continue;
		note_if_stripped(prober, space, module->image);
		space->pending = (struct pending_module){ .planned = plan_for(prober, module), .bias = bias };
		return true;
	}
	return false;
}

void preplan_modules(struct prober *prober, pid_t pid, const struct mappings *mappings)
{
	vec_each (mapping, &mappings->list) {
		struct module *module =
			may_be_module(mapping) ? modules_find(&prober->session->modules, pid, mapping) : NULL;
		if (module)
			plan_for(prober, module);
	}
}

static void refuse_module(struct prober *prober, const struct planned_module *planned, const char *reason)
{
	if (planned->plan.counting)
		note_unprobed(prober, planned->module->image->path, reason);
}

static struct placement *placement_for(struct space *space, struct planned_module *planned,
				       uint32_t *first_slot)
{
	vec_each (placement, &space->placements)
		if (placement->planned == planned && !placement->loaded) {
			*first_slot = placement->shared->area.place.first_slot;
			return placement;
		}
	*first_slot = space->by_slot.count;
	return NULL;
}

static void tell_agent(const struct space *space, const struct placement *placement)
{
	const struct area *area = &placement->shared->area;
	const struct survey *survey = &area->plan->survey;
	uint64_t index = placement - space->placements.items, count = space->placements.count,
		 address = area->place.address;
	struct agent_module module = { 0 };
	if (placement->loaded)
		module = (struct agent_module){
			.text = survey->low + area->place.bias,
			.text_size = survey->high - survey->low,
			.area = address,
			.code_size = address ? area->layout.map_at : 0,
			.area_size = area->layout.size,
			.map = address + area->layout.map_at,
			.map_count = area->layout.map_count,
			.hides_stubs = area->plan->runtime != RUNTIME_NATIVE,
		};
	remote_write(space->memory, STATE_ADDRESS(space, modules) + index * sizeof(module), &module,
		     sizeof(module));
	remote_write(space->memory, STATE_ADDRESS(space, module_count), &count, sizeof(count));
}

// Functions that the user named have a row even if they are never called.
static void note_first_placement(struct prober *prober, struct planned_module *planned)
{
	if (!planned->placed && prober->selection.includes.patterns.count)
		rows_write_uncalled(prober, planned);
	planned->placed = true;
}

// `address` is the area's, or 0 if the module has no patches.
static struct error *place_pending(struct prober *prober, struct space *space, uint64_t address)
{
	struct planned_module *planned = space->pending.planned;
	struct area_place place = { .address = address, .bias = space->pending.bias, .agent = space->agent };
	struct placement *placement = placement_for(space, planned, &place.first_slot);
	if (place.first_slot + planned->plan.probes.count > MOST_SLOTS ||
	    (!placement && space->placements.count == MOST_MODULES))
		return error_new("a process can hold %d probes in %d modules; choose some with -f",
				 MOST_SLOTS, MOST_MODULES);
	struct shared_area *shared = ecalloc(1, sizeof(*shared));
	*shared = (struct shared_area){ .area = { .plan = &planned->plan, .place = place }, .owners = 1 };
	struct error *error =
		address ? place_area(space->memory, &shared->area, &planned->plan, &prober->agent, place)
			: NULL;
	if (error) {
		release_area(shared);
		return error;
	}
	placement = placement ? placement : vec_push(&space->placements, { 0 });
	release_area(placement->shared);
	*placement = (struct placement){ .planned = planned, .shared = shared, .loaded = true };
	while (space->by_slot.count < place.first_slot + planned->plan.probes.count)
		vec_push(&space->by_slot, NULL);
	if (planned->plan.times)
		board_supply_stubs(&prober->host, SPARE_STUBS + STUBS_A_PROBE * space->by_slot.count);
	tell_agent(space, placement);
	note_first_placement(prober, planned);
	image_release_pages(planned->module->image);
	if (place_patches(space->memory, &shared->area, space->armed ? PATCH_ALL : PATCH_HOOKS))
		return error_new("its code in memory is not its file's, so some probes are missing");
	return NULL;
}

static void finish_pending(struct prober *prober, struct space *space, uint64_t address)
{
	scoped(error) struct error *error = place_pending(prober, space, address);
	if (error)
		refuse_module(prober, space->pending.planned, error_message(error));
	space->pending.planned = NULL;
}

// False if the pending module needs no area, or can have none.
static bool order_area(struct prober *prober, struct space *space, const struct mappings *mappings,
		       struct letter *letter)
{
	struct pending_module *pending = &space->pending;
	const struct plan *plan = &pending->planned->plan;
	if (plan->survey.writes_gs)
		retire_space(prober, space);
	if (space->retired) {
		refuse_module(prober, take(pending->planned), "the program uses the gs register itself");
		return false;
	}
	if (!plan->probes.count && !plan->syscalls.count) {
		finish_pending(prober, space, 0);
		return false;
	}
	letter->arguments[1] = area_layout_for(plan).size;
	letter->arguments[0] = find_room_near(mappings, plan->image->low + pending->bias,
					      plan->image->high + pending->bias, letter->arguments[1]);
	if (letter->arguments[0] && pending->attempts++ < MOST_MAPPING_ATTEMPTS)
		return true;
	refuse_module(prober, take(pending->planned), "there is no free memory within reach of it");
	return false;
}

enum answer load_new_modules(struct prober *prober, struct space *space, struct letter *letter)
{
	if (space->pending.planned && letter->arguments[0])
		finish_pending(prober, space, letter->arguments[0]);
	scoped(mappings) struct mappings mappings = { 0 };
	error_free(proc_mappings(letter->tid, &mappings));
	while (space->pending.planned || find_new_module(prober, space, &mappings))
		if (order_area(prober, space, &mappings, letter))
			return ANSWER_MAP;
	return ANSWER_DONE;
}

// If the module comes back its probes start afresh, but what they have missed stays missed.
static void reset_states(struct prober *prober, struct space *space, uint32_t placement)
{
	vec_each (item, &space->states) {
		struct probe_state *state = *item;
		if (state->placement != placement)
			continue;
		window_dismiss(prober, space, state);
		state->altered = state->entry_gone = false;
		state->demand.presence = PRESENT;
		state->demand.rate = 0;
		state->demand.can_time =
			placement_of(space, state)->planned->plan.times && !probe_of(space, state)->untimed;
	}
}

enum answer unload_modules(struct prober *prober, struct space *space, struct letter *letter)
{
	uint64_t start = letter->arguments[0], size = letter->arguments[1];
	for (size_t i = space->examined.count; i--;)
		if (space->examined.items[i].start - start < size)
			vec_swap_remove(&space->examined, i);
	vec_each (placement, &space->placements) {
		const struct area *area = &placement->shared->area;
		if (!placement->loaded || area->plan->survey.low + area->place.bias - start >= size)
			continue;
		placement->loaded = false;
		tell_agent(space, placement);
		reset_states(prober, space, placement - space->placements.items);
		letter->arguments[0] = area->place.address;
		letter->arguments[1] = area->layout.size;
		return area->place.address ? ANSWER_UNMAP : ANSWER_DONE;
	}
	return ANSWER_DONE;
}

static void withdraw_probe(struct prober *prober, struct space *space, const struct placement *placement,
			   uint32_t index, const char *reason)
{
	const struct area *area = &placement->shared->area;
	const struct probe *probe = &area->plan->probes.items[index];
	uint32_t slot = area->place.first_slot + index;
	struct probe_state *state = reason ? space_state(prober, space, slot) : space->by_slot.items[slot];
	if (state && state->entry_gone && state->toggle.size)
		toggle_set(space_held(space), &state->toggle, false);
	struct toggle entry = area_toggle(area, index, &probe->entry);
	if (probe->permanent || !toggle_set(space_held(space), &entry, false))
		set_muted(space_held(space), area, index, true);
	if (!reason || !state)
		return;
	window_dismiss(prober, space, state);
	state->demand.presence = REMOVED;
	state->altered = false; // A fork must not bring it back.
	state->stopped = reason;
	rows_write_refusal(prober, placement->planned, probe->symbol, reason);
}

void withdraw_probes(struct prober *prober, struct space *space, struct address_range range,
		     const char *reason)
{
	vec_each (placement, &space->placements) {
		const struct area *area = &placement->shared->area;
		for (uint32_t i = 0; placement->loaded && i < area->probe_code.count; i++) {
			const struct probe *probe = &area->plan->probes.items[i];
			uint64_t start = probe->symbol->address + area->place.bias;
			if (probe->counts && start < range.end && start + probe->symbol->size > range.start)
				withdraw_probe(prober, space, placement, i, reason);
		}
	}
	drop_frozen(&space->frozen);
}

void retire_space(struct prober *prober, struct space *space)
{
	if (space->retired)
		return;
	space->retired = true;
	withdraw_probes(prober, space, (struct address_range){ 0, UINT64_MAX },
			"the program uses the gs register itself");
	remote_write(space->memory, STATE_ADDRESS(space, retired), &(uint32_t){ 1 }, sizeof(uint32_t));
}
