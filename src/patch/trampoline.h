// trampoline.h: the code that a patch leads to.
//
// A module's trampolines lie in an area within a jump's reach of it, after unwind tables and the gates'
// addresses, and before a map from each of their instructions to the program's. At a function's entry:
//          incq %gs:CELL
//          jns agent
//   body:  the displaced instructions, and a jump back
//   agent: a call of the agent, which goes on at `body`
// Unless the function is about to overwrite the flags, they wait in ax during the count.
// If the displaced instructions hold a `ret`, a timed call goes on in a second copy, where that has a probe.
//
// An intercepted function's trampoline starts with a socket: a nop, which the jump to its probe may replace.
#pragma once

#include "patch/agent_image.h"
#include "patch/plan.h"
#include "patch/unwind_info.h"

enum {
	GATES_AT = UNWIND_INFO_SIZE,
	ANNEX_AT = GATES_AT + 8 * GATE_KINDS,
	FIRST_TRAMPOLINE_AT = ANNEX_AT + 8
};

#define EMPTY_SOCKET 0x0f, 0x1f, 0x44, 0, 0

static inline uint32_t trampoline_socket(const struct patch *hook)
{
	return hook->trampoline + (hook->site.is_call ? sizeof((uint8_t[]){ DROP_RETURN_ADDRESS }) : 0);
}

// Where a module and its area lie in one process.
struct place {
	uint64_t area;
	uint64_t bias;
	uint32_t first_slot;
};

// Sets its offset, as the next after the plan's others, and extends the plan's map. Gives where it ends.
uint32_t trampoline_lay_out(struct plan *plan, struct patch *patch);
// Pads the code up to its offset, and adds it.
void trampoline_emit(struct code *code, const struct plan *plan, const struct patch *patch,
		     struct place place);
// The offset of its copy of the instruction at the file address `original`, or 0. Of a hooked `syscall`, the
// one that is really made.
uint32_t trampoline_find(const struct plan *plan, const struct patch *patch, uint64_t original);
