// area.h: the trampolines of one module, as they lie in one process.
//
// An area is mapped within a jump's reach of its module. It holds unwind tables, the gates' addresses, the
// trampolines with room for window sites, and a map from each of their instructions to the program's.
// A probe's trampoline:
//         incq %gs:CELL
//         jns agent
//   body: the displaced instructions, and a jump back
//   agent: a call of the agent, which goes on at `body`, by way of a stub if it times the call
#pragma once

#include "patch/agent_image.h"
#include "patch/plan.h"
#include "x86/code.h"

enum { INCREMENT_SIZE = 9, COUNT_SIZE = INCREMENT_SIZE + 6 };

struct area_layout {
	uint64_t map_at, size; // from the start of the area; the size is whole pages
	uint32_t map_count;
};

struct area_place {
	uint64_t address;
	uint64_t bias;  // the module's
	uint64_t agent; // its base
	uint32_t first_slot;
};

struct area {
	struct plan *plan;
	struct area_place place;
	struct area_layout layout;
	uint32_t code_end;
	VEC(struct code_map_entry) map;
	VEC(uint32_t) probe_code, window_code, syscall_code; // where each trampoline starts
};

struct area_layout area_layout_for(const struct plan *plan);

// Each gives the bytes to write in `code`; the map grows to match. They fail if something is out of reach.
struct error *area_build(struct area *area, struct plan *plan, const struct agent_image *agent,
			 struct area_place place, struct code *code);
// For the window sites that were planned since.
struct error *area_extend(struct area *area, struct code *code);
// Where the probe's `incq` is.
uint64_t area_count_address(const struct area *area, uint32_t probe);
void drop_area(struct area *area);
