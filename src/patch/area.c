#include "patch/area.h"

#include <sys/param.h>
#include <sys/user.h>

uint64_t area_size(const struct plan *plan)
{
	return roundup(plan->room.code_size + plan->room.map_count * sizeof(struct code_map_entry),
		       PAGE_SIZE);
}

// Below the module is best: above a program lies its heap, and above the libraries the stack. A program at a
// fixed low address may have no room below; then as far above as a jump reaches.
uint64_t area_hint(const struct plan *plan, uint64_t bias)
{
	uint64_t low = (plan->image->low + bias) & -PAGE_SIZE, size = area_size(plan);
	return (low >= LOWEST + size ? low : low + REACH) - size;
}

uint64_t area_aloof_hint(const struct plan *plan, uint64_t bias, uint64_t taken)
{
	enum { DISTANCE = 1 << 30, SHARED_WITHIN = 1 << 28 };
	uint64_t low = (plan->image->low + bias) / SHARED_WITHIN * SHARED_WITHIN;
	return low > REACH ? low - DISTANCE - taken % SHARED_WITHIN - area_size(plan) : area_hint(plan, bias);
}

bool area_is_in_reach(const struct plan *plan, uint64_t bias, uint64_t area)
{
	return MAX(near_end(plan->image) + bias, area + area_size(plan)) -
		       MIN(plan->image->low + bias, area) <=
	       REACH;
}

uint64_t area_find_room(const struct plan *plan, uint64_t bias, const struct mappings *mappings)
{
	uint64_t low = plan->image->low + bias, size = area_size(plan), below = 0, above = 0,
		 gap_start = LOWEST;
	vec_each (mapping, &mappings->list) {
		uint64_t top = MIN(mapping->start, (low + REACH) & -PAGE_SIZE);
		if (top >= gap_start + size && area_is_in_reach(plan, bias, top - size))
			*(top <= low ? &below : &above) = top - size;
		gap_start = MAX(mapping->end, LOWEST);
	}
	return below ?: low < REACH ? above : 0;
}

struct agent_module area_describe(const struct plan *plan, struct place place)
{
	return (struct agent_module){ .text = plan->scan.low + place.bias,
				      .text_size = plan->scan.high - plan->scan.low,
				      .area = place.area,
				      .area_size = area_size(plan),
				      .map = place.area + plan->room.code_size,
				      .map_count = plan->room.map_count,
				      .sites = plan->patches.count };
}

struct code area_emit(int memory, const struct plan *plan, struct place place, uint32_t first,
		      const struct agent_image *agent, uint64_t agent_base)
{
	struct agent_module module = area_describe(plan, place);
	uint32_t start = first ? plan->patches.items[first].trampoline : 0;
	struct code code = { .origin = place.area + start };
	vec_reserve(&code.bytes, plan->code_size - start);
	if (!first) {
		emit_area_unwind_info(&code, &module);
		emit_traps_until(&code, place.area + GATES_AT);
		for (int gate = 0; gate < GATE_KINDS; gate++)
			emit_u64(&code, agent_base + agent->gates[gate]);
		uint64_t annex = 0;
		if (plan->intercepts.count)
			remote_read(memory, agent_base + AGENT_STATE_AT + offsetof(struct agent_state, annex),
				    &annex, sizeof(annex));
		emit_u64(&code, annex);
	}
	for (uint32_t index = first; index < plan->patches.count; index++)
		trampoline_emit(&code, plan, &plan->patches.items[index], place);
	return code;
}

struct error *area_store(int memory, const struct plan *plan, struct place place, const struct code *code)
{
	if (code->out_of_reach || code_here(code) != place.area + plan->code_size)
		return error_new(
			"its code and data span more than a jump can reach, or its file has changed");
	const struct code_map_entry *map = plan->map.items;
	size_t known = code_map_find(map, plan->map.count, code->origin - place.area) - map;
	bool is_written = remote_write(memory, code->origin, code->bytes.items, code->bytes.count) &&
			  remote_write(memory, area_describe(plan, place).map + known * sizeof(*map),
				       map + known, (plan->map.count - known) * sizeof(*map));
	return is_written ? NULL
			  : error_new("this system does not let tare write code through /proc/PID/mem");
}

struct error *area_write(int memory, const struct plan *plan, struct place place, uint32_t first,
			 const struct agent_image *agent, uint64_t agent_base)
{
	if (first == plan->patches.count)
		return NULL;
	scoped(code) struct code code = area_emit(memory, plan, place, first, agent, agent_base);
	return area_store(memory, plan, place, &code);
}
