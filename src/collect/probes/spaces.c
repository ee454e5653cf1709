// An address space's life, from its agent's first word until nothing can refer to it any more.
#include <fcntl.h>
#include <math.h>

#include "collect/probes/prober.h"
#include "launch/proc.h"

enum { REMEMBERED_SPACES = 16 };

struct space *space_create(struct prober *prober, pid_t pid, pid_t inner_pid, uint64_t agent)
{
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	scoped(mem) struct space *space = ecalloc(1, sizeof(*space));
	*space = (struct space){ .id = ++prober->space_count,
				 .agent = agent,
				 .started = session_time(prober->session) };
	uint64_t token;
	if (memory < 0 || !remote_read(memory, STATE_ADDRESS(space, token), &token, sizeof(token)) ||
	    token != (prober->host.token ^ inner_pid) ||
	    !remote_write(memory, STATE_ADDRESS(space, space), &space->id, sizeof(space->id)))
		return NULL;
	space->memory = take_fd(&memory);
	space->inner_pid = inner_pid;
	space->armed = space->started >= prober->session->options->delay;
	struct map_entry *latest = map_insert(&prober->spaces_by_pid, pid);
	space->previous = latest->pointer;
	latest->pointer = map_insert(&prober->spaces_by_id, space->id)->pointer = space;
	session_hasten(prober->session);
	return *vec_push(&prober->spaces, take(space));
}

// The child's only thread waits for tare, so even an entry that cannot be put back under running threads can
// here.
static void restore_probe(struct space *child, const struct probe_state *state)
{
	const struct placement *placement = placement_of(child, state);
	const struct probe *probe = probe_of(child, state);
	if (!placement->loaded || !state->altered)
		return;
	if (state->entry_gone && state->toggle.size)
		toggle_set(space_held(child), &state->toggle, false);
	struct toggle entry = area_toggle(&placement->shared->area, state->probe, &probe->entry);
	toggle_set(space_held(child), &entry, true);
}

// The parent has run on since the fork, so the child's own table says which of its modules the child has.
static void inherit_placements(struct space *child, const struct space *parent)
{
	uint64_t count = 0;
	remote_read(child->memory, STATE_ADDRESS(child, module_count), &count, sizeof(count));
	for (size_t i = 0; i < count && i < parent->placements.count; i++) {
		struct agent_module module = { 0 };
		remote_read(child->memory, STATE_ADDRESS(child, modules) + i * sizeof(module), &module,
			    sizeof(module));
		struct placement *placement = vec_push(&child->placements, parent->placements.items[i]);
		const struct area *area = &placement->shared->area;
		placement->shared->owners++;
		placement->windows_written = 0;
		placement->loaded = module.area == area->place.address &&
				    module.text == area->plan->survey.low + area->place.bias;
		if (module.text)
			vec_push(&child->examined, { module.text & -4096UL, module.text + module.text_size });
		while (child->by_slot.count < area->place.first_slot + area->plan->probes.count)
			vec_push(&child->by_slot, NULL);
	}
}

void space_copy_from_parent(struct space *child, const struct space *parent)
{
	inherit_placements(child, parent);
	child->retired = parent->retired;
	child->announced = true;
	child->armed = parent->armed;
	child->pace = parent->pace;
	child->observer_cost = parent->observer_cost;
	vec_each (state, &parent->states)
		if ((*state)->placement < child->placements.count)
			restore_probe(child, *state);
	drop_frozen(&child->frozen);
	scoped(mem) uint8_t *zeros = ecalloc(parent->strides.count, 1);
	remote_write(child->memory, STATE_ADDRESS(child, strides), zeros, parent->strides.count);
}

struct probe_state *space_state(const struct prober *prober, struct space *space, uint32_t slot)
{
	if (slot >= space->by_slot.count || space->by_slot.items[slot])
		return slot < space->by_slot.count ? space->by_slot.items[slot] : NULL;
	vec_each (placement, &space->placements) {
		const struct plan *plan = &placement->planned->plan;
		uint32_t index = slot - placement->shared->area.place.first_slot;
		if (index >= plan->probes.count)
			continue;
		const struct probe *probe = &plan->probes.items[index];
		struct probe_state *state = ecalloc(1, sizeof(*state));
		*state = (struct probe_state){ .slot = slot,
					       .placement = placement - space->placements.items,
					       .probe = index,
					       .concentration = 1 };
		state->count_cost = count_cost_of(&prober->costs, probe);
		state->demand = (struct demand){

			.mean_s = NAN,
			.can_time = plan->times && !probe->untimed,
			.can_window = true, // until that is tried
			.can_remove = probe->entry.removable && !probe->permanent,
		};
		return space->by_slot.items[slot] = *vec_push(&space->states, state);
	}
	return NULL;
}

const struct frozen *space_held(struct space *space)
{
	if (!space->frozen.pid)
		error_free(freeze(space->process->pid, &space->frozen));
	return &space->frozen;
}

bool space_is_gone(const struct space *space)
{
	char byte;
	return !remote_read(space->memory, space->agent, &byte, 1);
}

void space_end(struct prober *prober, struct space *space)
{
	if (space->memory < 0)
		return;
	accounts_discover(prober);
	while (space->cycle.members.count)
		window_dismiss(prober, space, space->cycle.members.items[0]);
	bool gone = space_is_gone(space);
	// The first thread goes last: it takes the estimated calls that no thread has a claim to.
	while (space->accounts.count)
		account_end(prober, space->accounts.items[space->accounts.count - 1], gone);
	// A process that outlives the recording should not pay for it.
	if (!gone && !(prober->session->options->pid && detach_agent(prober, space)))
		withdraw_probes(prober, space, (struct address_range){ 0, UINT64_MAX }, NULL);
	close(take_fd(&space->memory));
	for (size_t i = 0; i < prober->spaces.count; i++)
		if (prober->spaces.items[i] == space)
			vec_swap_remove(&prober->spaces, i);

	vec_push(&prober->ended_spaces, space);
	if (prober->ended_spaces.count > REMEMBERED_SPACES) {
		struct space **ended = prober->ended_spaces.items;
		space_free(prober, ended[0]);
		memmove(ended, ended + 1, --prober->ended_spaces.count * sizeof(void *));
	}
}

void release_area(struct shared_area *shared)
{
	if (shared && !--shared->owners) {
		drop_area(&shared->area);
		free(shared);
	}
}

static void unlink_from_process(struct prober *prober, struct space *space)
{
	struct space *later = map_pointer(&prober->spaces_by_pid, space->process->pid);
	if (later == space)
		map_remove(&prober->spaces_by_pid, space->process->pid);
	for (; later; later = later->previous)
		if (later->previous == space)
			later->previous = NULL;
}

void space_free(struct prober *prober, struct space *space)
{
	unlink_from_process(prober, space);
	map_remove(&prober->spaces_by_id, space->id);
	vec_each (placement, &space->placements)
		release_area(placement->shared);
	vec_each (state, &space->states)
		free(*state);
	vec_free(&space->placements);
	vec_free(&space->examined);
	vec_free(&space->by_slot);
	vec_free(&space->states);
	vec_free(&space->estimated);
	vec_free(&space->accounts);
	vec_free(&space->strides);
	vec_free(&space->stub_returns);
	vec_free(&space->cycle.members);
	free(space);
}
