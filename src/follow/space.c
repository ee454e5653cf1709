// Which modules a space has, and which of their patches are wanted.
#include "follow/space.h"

#include <string.h>

static uint64_t image_start(const struct placement *placement)
{
	return placement->planned->module->image->low + placement->place.bias;
}

struct placement *space_add(struct space *space, struct planned_module *planned, uint64_t bias, bool *is_new)
{
	uint64_t start = planned->module->image->low + bias;
	struct placement *placement = map_pointer(&space->by_address, start);
	*is_new = !placement || placement->planned != planned;
	if (!*is_new)
		return placement;
	if (placement) // It went without a word, as one without patches does.
		space_unload(space, placement);
	placement = NULL;
	for (size_t i = 0; space->by_address.count < space->placements.count && i < space->placements.count;
	     i++)
		if (space->placements.items[i]->planned == planned && !space->placements.items[i]->is_loaded)
			placement = space->placements.items[i];
	if (!placement) {
		placement = *vec_push(&space->placements, ecalloc(1, sizeof(*placement)));
		placement->index = space->placements.count - 1;
	}
	placement->planned = planned;
	placement->place.bias = bias;
	placement->is_loaded = true;
	return map_insert(&space->by_address, start)->pointer = placement;
}

struct placement *space_find(const struct space *space, const struct module *module)
{
	vec_each (placement, &space->placements)
		if ((*placement)->planned->module == module && (*placement)->is_loaded)
			return *placement;
	return NULL;
}

struct placement *space_at(const struct space *space, uint64_t address)
{
	for (size_t i = space->placements.count; i--;) {
		struct placement *placement = space->placements.items[i];
		const struct image *image = placement->planned->module->image;
		if (placement->is_loaded && address - image_start(placement) < image->high - image->low)
			return placement;
	}
	return NULL;
}

struct placement *space_with_slot(const struct space *space, uint32_t slot, uint32_t *probe)
{
	vec_each (item, &space->placements) {
		*probe = slot - (*item)->place.first_slot;
		if ((*item)->has_slots && *probe < (*item)->planned->plan.probes.count)
			return *item;
	}
	return NULL;
}

static void forget(struct space *space, struct placement *placement)
{
	map_remove(&space->by_address, image_start(placement));
	if (placement->listing)
		space->listed.items[placement->listing - 1] = NULL;
	placement->is_loaded = placement->is_from_start = placement->is_closed = false;
	placement->was_unloaded = true;
	placement->place.area = placement->listing = placement->written = 0;
	placement->patches.count = 0;
	for (size_t i = space->changes.count; i--;)
		if (space->changes.items[i].placement == placement)
			vec_swap_remove(&space->changes, i);
}

static uint64_t listing_address(const struct space *space, const struct placement *placement)
{
	return STATE_ADDRESS(space, modules) + (placement->listing - 1) * sizeof(struct agent_module);
}

void space_unload(struct space *space, struct placement *placement)
{
	if (placement->listing)
		remote_write(space->memory, listing_address(space, placement), &(struct agent_module){ 0 },
			     sizeof(struct agent_module));
	forget(space, placement);
	space_tell(space, revision, ++space->revision);
}

static void list_change(struct space *space, struct placement *placement, uint32_t patch)
{
	if (!placement->patches.items[patch].is_listed)
		vec_push(&space->changes, { placement, patch });
	placement->patches.items[patch].is_listed = true;
}

// The parent has changed its code since the fork, so any patch of the child's may be either way.
static void catch_up(struct space *child, struct placement *placement)
{
	struct agent_module module = { 0 };
	remote_read(child->memory, listing_address(child, placement), &module, sizeof(module));
	if (module.area != placement->place.area) {
		forget(child, placement);
		return;
	}
	placement->written = module.sites;
	for (uint32_t patch = 0; patch < placement->patches.count; patch++) {
		placement->patches.items[patch].is_in = !placement->patches.items[patch].users;
		list_change(child, placement, patch);
	}
}

#define COPY_OF(vec)                                                                                         \
	{                                                                                                    \
		memcpy(ecalloc((vec).count + 1, sizeof(*(vec).items)), (vec).items ?: (void *)"",            \
		       (vec).count * sizeof(*(vec).items)),                                                  \
			(vec).count, (vec).count                                                             \
	}

void space_inherit(struct space *child, const struct space *parent)
{
	remote_read(child->memory, STATE_ADDRESS(child, revision), &child->revision, sizeof(child->revision));
	child->slots = parent->slots;
	child->aloof_bytes = parent->aloof_bytes;
	child->retired_for = parent->retired_for;
	child->parks_threads = parent->parks_threads;
	while (child->listed.count < parent->listed.count)
		vec_push(&child->listed, NULL);
	vec_each (original, &parent->placements) {
		struct placement *placement = *vec_push(&child->placements, ecalloc(1, sizeof(*placement)));
		*placement = **original;
		placement->is_unrun = false;
		placement->patches = (__typeof__(placement->patches))COPY_OF((*original)->patches);
		if (placement->is_loaded)
			map_insert(&child->by_address, image_start(placement))->pointer = placement;
		if (placement->listing)
			child->listed.items[placement->listing - 1] = placement;
		for (uint32_t patch = 0; parent->changes.count && patch < placement->patches.count; patch++)
			if (placement->patches.items[patch].is_listed)
				vec_push(&child->changes, { placement, patch });
		if ((*original)->is_unrun) // The parent began to load it after the fork.
			forget(child, placement);
		else if (placement->listing && child->revision != parent->revision)
			catch_up(child, placement);
	}
}

bool space_is_gone(const struct space *space)
{
	char byte;
	return !remote_read(space->memory, space->agent, &byte, 1);
}

void space_free(struct space *space)
{
	vec_each (placement, &space->placements) {
		vec_free(&(*placement)->patches);
		free(*placement);
	}
	vec_free(&space->placements);
	vec_free(&space->listed);
	vec_free(&space->unrun);
	vec_free(&space->changes);
	drop_map(&space->by_address);
	drop_fd(&space->memory);
	drop_fd(&space->pidfd);
	free(space);
}

bool space_prepare(struct space *space, struct placement *placement)
{
	const struct plan *plan = &placement->planned->plan;
	if (!placement->has_slots) {
		if (space->slots + plan->room.probes > MOST_SLOTS)
			return false;
		placement->place.first_slot = space->slots;
		placement->has_slots = true;
		space->slots += plan->room.probes;
	}
	space->parks_threads |= placement->planned->parks_threads;
	for (uint32_t hook = 0; hook < plan->hooks; hook++)
		if (hook >= placement->patches.count || !placement->patches.items[hook].users)
			space_want(space, placement, hook, 1);
	return true;
}

void space_want(struct space *space, struct placement *placement, uint32_t patch, int more)
{
	while (placement->patches.count <= patch)
		vec_push(&placement->patches, { 0 });
	struct patch_state *state = &placement->patches.items[patch];
	state->users += more > 0 || state->users ? more : 0;
	if (!state->users == state->is_in)
		list_change(space, placement, patch);
}

void space_want_only_hooks(struct space *space, struct placement *placement)
{
	for (uint32_t patch = placement->planned->plan.hooks; patch < placement->patches.count; patch++)
		while (placement->patches.items[patch].users)
			space_want(space, placement, patch, -1);
}

bool placement_has(const struct placement *placement, uint32_t patch)
{
	return patch < placement->patches.count && placement->patches.items[patch].is_in;
}
