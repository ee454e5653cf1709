// What other sources ask of the probes: see probes.h.
#include <sys/param.h>

#include "collect/probes/prober.h"
#include "collect/probes/probes.h"

extern const struct source probes_source;

static struct space *space_at(struct session *session, pid_t pid, double time)
{
	struct prober *prober = session_source_state(session, &probes_source);
	struct space *space = prober ? map_pointer(&prober->spaces_by_pid, pid) : NULL;
	while (space && space->previous && space->started > time)
		space = space->previous;
	return space;
}

void remember_stubs(struct space *space)
{
	// The last may have been claimed and not yet filled in.
	while (space->stub_returns.count && !space->stub_returns.items[space->stub_returns.count - 1])
		space->stub_returns.count--;
	uint32_t count = 0;
	size_t known = space->stub_returns.count;
	if (!remote_read(space->memory, STATE_ADDRESS(space, stub_count), &count, sizeof(count)) ||
	    count <= known || count > MOST_STUBS)
		return;
	scoped(mem) struct stub_record *records = ecalloc(count - known, sizeof(*records));
	if (remote_read(space->memory, STATE_ADDRESS(space, stubs) + known * sizeof(*records), records,
			(count - known) * sizeof(*records)))
		for (size_t i = 0; i < count - known; i++)
			vec_push(&space->stub_returns, records[i].return_address);
}

static struct code_place locate_stub(struct space *space, uint64_t offset)
{
	size_t index = offset / STUB_SIZE;
	if (index >= space->stub_returns.count || !space->stub_returns.items[index])
		remember_stubs(space);
	bool address_on_stack = offset % STUB_SIZE == 0 || offset % STUB_SIZE == STUB_LEAVE;
	return (struct code_place){ CODE_STUB,
				    index < space->stub_returns.count ? space->stub_returns.items[index] : 0,
				    address_on_stack ? 8 : 0 };
}

struct code_place probes_locate(struct session *session, pid_t pid, double time, uint64_t address)
{
	struct space *space = space_at(session, pid, time);
	if (!space)
		return (struct code_place){ CODE_PROGRAM, address };
	if (address - space->agent < STUBS_AT) {
		const struct prober *prober = session_source_state(session, &probes_source);
		return (struct code_place){ CODE_AGENT, address - space->agent,
					    .image = prober->agent.image };
	}
	if (address - space->agent < AGENT_STATE_AT)
		return locate_stub(space, address - space->agent - STUBS_AT);
	vec_each (placement, &space->placements) {
		const struct area *area = &placement->shared->area;
		uint64_t offset = address - area->place.address;
		if (offset >= area->code_end || !placement->loaded)
			continue;
		const struct code_map_entry *entry = code_map_find(area->map.items, area->map.count, offset);
		return (struct code_place){ entry->key % 2 ? CODE_PROBE : CODE_RELOCATED,
					    area->place.address + entry->original };
	}
	return (struct code_place){ CODE_PROGRAM, address };
}

bool probes_set_observer(struct session *session, pid_t pid, uint64_t address, double cost_s)
{
	struct space *space = space_at(session, pid, session_time(session));
	if (!space || !remote_write(space->memory, STATE_ADDRESS(space, observer), &address, sizeof(address)))
		return false;
	space->observer_cost = address ? cost_s : 0;
	return true;
}

int64_t probes_function_id(struct session *session, pid_t pid, uint32_t slot)
{
	struct space *space = space_at(session, pid, session_time(session));
	const struct probe_state *state =
		space ? space_state(session_source_state(session, &probes_source), space, slot) : NULL;
	return state ? function_id_of(space, state) : 0;
}
