#include "collect/probes/states.h"

#include <math.h>
#include <sys/param.h>

#include "patch/planning.h"

static bool can_time(const struct placement *placement, uint32_t probe)
{
	const struct plan *plan = &placement->planned->plan;
	return plan->times && !plan->probes.items[probe].untimed;
}

static void note_stride(struct states *states, uint32_t slot, uint8_t stride)
{
	while (stride && states->strides.count <= slot)
		vec_push(&states->strides, 0);
	if (slot >= states->strides.count || states->strides.items[slot] == stride)
		return;
	states->strides.items[slot] = stride;
	states->unpublished_from = states->unpublished_to ? MIN(states->unpublished_from, slot) : slot;
	states->unpublished_to = MAX(states->unpublished_to, slot + 1);
}

void states_publish(struct states *states)
{
	if (states->unpublished_to)
		remote_write(states->space->memory,
			     STATE_ADDRESS(states->space, strides) + states->unpublished_from,
			     states->strides.items + states->unpublished_from,
			     states->unpublished_to - states->unpublished_from);
	states->unpublished_to = 0;
}

static struct probe_state *add_state(struct states *states, struct probe_state first)
{
	while (states->by_slot.count <= first.slot)
		vec_push(&states->by_slot, NULL);
	struct probe_state *state = *vec_push(&states->list, ecalloc(1, sizeof(*state)));
	*state = first;
	state->concentration = 1;
	return states->by_slot.items[first.slot] = state;
}

// As its module was placed.
static void reset(const struct states *states, struct probe_state *state)
{
	state->counts = states->is_armed && state->placement->is_from_start;
	state->is_partial |= states->space->was_unfollowed ||
			     (states->is_armed && state->placement->is_loaded && !state->counts);
	state->demand =
		(struct demand){ .mean_s = NAN, .can_time = can_time(state->placement, state->probe) };
	state->times = state->counts && state->demand.can_time;
	state->demand.stride = state->times ? 0 : STRIDE_COUNTED;
	state->return_points.count = 0;
}

static struct probe_state *known_at(const struct states *states, uint32_t slot)
{
	return slot < states->by_slot.count ? states->by_slot.items[slot] : NULL;
}

struct probe_state *states_at(struct states *states, uint32_t slot)
{
	uint32_t probe;
	struct placement *placement =
		known_at(states, slot) ? NULL : space_with_slot(states->space, slot, &probe);
	if (placement) {
		struct probe_state *state = add_state(states, (struct probe_state){ slot, probe, placement });
		reset(states, state);
	}
	return known_at(states, slot);
}

struct probe_state *states_find(const struct states *states, const struct placement *placement,
				const struct symbol *symbol)
{
	uint32_t probe = placement->has_slots ? plan_find_probe(&placement->planned->plan, symbol) : NO_INDEX;
	return probe == NO_INDEX ? NULL : known_at(states, placement->place.first_slot + probe);
}

static void want_exits(struct states *states, struct placement *placement, uint32_t index, int more)
{
	const struct plan *plan = &placement->planned->plan;
	const struct probe *probe = &plan->probes.items[index];
	for (uint32_t exit = 1; exit <= probe->exits; exit++)
		space_want(states->space, placement, probe->entry + exit, more);
}

static void want_as_placed(struct states *states, struct placement *placement, uint32_t probe, int more)
{
	space_want(states->space, placement, placement->planned->plan.probes.items[probe].entry, more);
	if (can_time(placement, probe))
		want_exits(states, placement, probe, more);
}

void states_place(struct states *states, struct placement *placement)
{
	for (uint32_t probe = 0; probe < placement->planned->plan.probes.count; probe++) {
		want_as_placed(states, placement, probe, 1);
		struct probe_state *state = known_at(states, placement->place.first_slot + probe);
		if (state) {
			reset(states, state);
			note_stride(states, state->slot, 0);
		}
	}
	states_publish(states);
}

void states_set(struct states *states, struct probe_state *state, bool counts)
{
	bool times = counts && state->demand.can_time && state->demand.stride != STRIDE_COUNTED;
	if (counts != state->counts)
		space_want(states->space, state->placement, probe_of(state)->entry, counts ? 1 : -1);
	if (times != state->times) {
		want_exits(states, state->placement, state->probe, times ? 1 : -1);
		vec_each (point, &state->return_points)
			space_want(states->space, point->placement, point->patch, times ? 1 : -1);
	}
	state->counts = counts;
	state->times = times;
	note_stride(states, state->slot, times ? state->demand.stride : STRIDE_COUNTED);
}

static bool overlaps(struct address_range range, const struct placement *placement, uint64_t start,
		     uint64_t size)
{
	start += placement->place.bias;
	return start < range.end && start + size > range.start;
}

static bool drop_return_points_of(struct states *states, struct probe_state *state,
				  struct address_range range)
{
	size_t before = state->return_points.count;
	for (size_t i = before; i--;) {
		struct change point = state->return_points.items[i];
		const struct site *site = &point.placement->planned->plan.patches.items[point.patch].site;
		if (!overlaps(range, point.placement, site->address, site->moved))
			continue;
		if (state->times)
			space_want(states->space, point.placement, point.patch, -1);
		vec_swap_remove(&state->return_points, i);
	}
	return state->return_points.count < before;
}

// The agent forgets them all, and asks again for those that it needs.
static void drop_return_points(struct states *states, struct address_range range)
{
	bool has_dropped = false;
	vec_each (state, &states->list)
		has_dropped |= drop_return_points_of(states, *state, range);
	scoped(mem) uint64_t *zeros = has_dropped ? ecalloc(RETURN_POINTS, sizeof(*zeros)) : NULL;
	if (zeros)
		remote_write(states->space->memory, STATE_ADDRESS(states->space, return_points), zeros,
			     RETURN_POINTS * sizeof(*zeros));
}

static void withdraw_module(struct states *states, struct placement *placement, struct address_range range,
			    const char *reason)
{
	const struct plan *plan = &placement->planned->plan;
	for (uint32_t probe = 0; probe < plan->probes.count; probe++) {
		const struct symbol *symbol = plan->probes.items[probe].symbol;
		if (!overlaps(range, placement, symbol->address, symbol->size))
			continue;
		uint32_t slot = placement->place.first_slot + probe;
		struct probe_state *state = reason ? states_at(states, slot) : known_at(states, slot);
		if (state) {
			states_set(states, state, false);
			state->stopped = state->stopped ?: reason;
		} else if (states->is_armed && placement->is_from_start) {
			want_as_placed(states, placement, probe, -1);
		}
	}
	placement->is_from_start &= reason != NULL;
}

void states_withdraw(struct states *states, struct address_range range, const char *reason)
{
	drop_return_points(states, range);
	vec_each (placement, &states->space->placements)
		if ((*placement)->is_loaded && (*placement)->has_slots)
			withdraw_module(states, *placement, range, reason);
}

// If the module comes back its probes start afresh, but what they have missed stays missed.
void states_unload(struct states *states, const struct placement *placement)
{
	const struct image *image = placement->planned->module->image;
	drop_return_points(states, (struct address_range){ image->low + placement->place.bias,
							   image->high + placement->place.bias });
	vec_each (state, &states->list)
		if ((*state)->placement == placement) {
			states_set(states, *state, false);
			(*state)->demand.rate = 0;
		}
}

bool states_add_return_point(struct states *states, struct probe_state *state, uint64_t address)
{
	struct placement *placement = space_at(states->space, address);
	if (!placement || placement->planned->state != PLANNED || placement->is_closed ||
	    map_find(&states->refused_points, address) || !space_prepare(states->space, placement))
		return false;
	struct change point = { placement, plan_return_point(&placement->planned->plan,
							     address - placement->place.bias) };
	if (point.patch == NO_INDEX)
		return false;
	if (state->times)
		space_want(states->space, placement, point.patch, 1);
	vec_push(&state->return_points, point);
	return true;
}

static void tell_of_return_point(const struct space *space, uint32_t slot, uint64_t address, bool is_there)
{
	uint64_t key = return_point_key(address, slot);
	for (unsigned attempt = 0; attempt < RETURN_POINT_TRIES; attempt++) {
		uint64_t at = STATE_ADDRESS(space, return_points) +
			      return_point_index(key, attempt) * sizeof(key),
			 found = 0;
		remote_read(space->memory, at, &found, sizeof(found));
		if (!found || (found ^ key) <= RETURN_POINT_REFUSED) {
			remote_write(space->memory, at,
				     &(uint64_t){ key | (is_there ? 0 : RETURN_POINT_REFUSED) }, sizeof(key));
			return;
		}
	}
}

void states_confirm_return_point(struct states *states, struct probe_state *state, uint32_t slot,
				 uint64_t address, bool was_added)
{
	const struct change *point =
		was_added ? &state->return_points.items[state->return_points.count - 1] : NULL;
	bool is_there = point && (!state->times || placement_has(point->placement, point->patch));
	if (point && !is_there) {
		space_want(states->space, point->placement, point->patch, -1);
		state->return_points.count--;
	}
	tell_of_return_point(states->space, slot, address, is_there);
}

void states_refuse_return_point(struct states *states, uint64_t address)
{
	map_insert(&states->refused_points, address);
	vec_each (state, &states->list)
		if (drop_return_points_of(states, *state, (struct address_range){ address, address + 1 }))
			tell_of_return_point(states->space, (*state)->slot, address, false);
}

void states_inherit(struct states *child, const struct states *parent)
{
	struct placement **placements = child->space->placements.items;
	child->is_armed = parent->is_armed;
	vec_each (stride, &parent->strides)
		vec_push(&child->strides, *stride);
	child->unpublished_to = child->strides.count;
	vec_each (item, &parent->list) {
		const struct probe_state *original = *item;
		if (original->counts && !original->demand.stride && !original->return_points.count &&
		    original->placement->is_from_start)
			continue;
		struct placement *placement = placements[original->placement->index];
		struct probe_state *state = add_state(
			child,
			(struct probe_state){ original->slot, original->probe, placement, original->demand,
					      .counts = original->counts && placement->is_loaded,
					      .times = original->times && placement->is_loaded,
					      .is_partial = child->space->was_unfollowed ||
							    (!original->counts && !original->in_cycle),
					      .stopped = original->stopped });
		state->estimate.rate = original->estimate.rate;
		state->demand.is_windowed = original->in_cycle && placement->is_loaded;
		vec_each (point, &original->return_points)
			if (placements[point->placement->index]->is_loaded)
				vec_push(&state->return_points,
					 { placements[point->placement->index], point->patch });
	}
}

void drop_states(struct states *states)
{
	vec_each (state, &states->list) {
		vec_free(&(*state)->return_points);
		free(*state);
	}
	vec_free(&states->list);
	vec_free(&states->estimated);
	vec_free(&states->by_slot);
	vec_free(&states->strides);
	drop_map(&states->refused_points);
}
