// plan.h: chooses the instructions of a trace, and the fewest registers from which its addresses follow.
//
// A trace follows direct jumps and calls, and runs on past conditional branches. A register is recorded
// when an address first needs it, and is then followed through moves and additions of constants.
//
// A trace assumes nothing about the code that it leads to. It takes its own bytes from one region, and is
// dropped with that. Where they can change unannounced, it checks them at its entry and ends at each store.
// It always ends where the processor would fetch anew, since another thread may have written what follows.
#pragma once

#include "target/translator/instruction.h"
#include "wire/cache_channel.h"

enum {
	PLAN_MAX_INSTRUCTIONS = 48,
	PLAN_MAX_STEPS = PLAN_MAX_INSTRUCTIONS * (1 + MAX_ACCESSES),
	PLAN_MAX_SAVES = 7,
};

enum save_kind {
	SAVE_GENERAL,
	SAVE_GENERAL_AFTER, // Once the instruction has run.
	SAVE_TARGET,
	SAVE_MASK_16,
	SAVE_MASK_64,
	SAVE_YMM,
	SAVE_ZMM,
};

struct save {
	uint8_t kind, reg, slot;
};

struct planned {
	struct instruction instruction;
	struct save saves[PLAN_MAX_SAVES];
	uint8_t save_count;
	uint8_t step_end, slot_end; // The totals up to and including this instruction.
	bool follows_taken;
};

struct plan {
	struct planned instructions[PLAN_MAX_INSTRUCTIONS];
	struct cache_step steps[PLAN_MAX_STEPS];
	unsigned count;
	uint64_t next_pc; // Where the trace goes if it runs off its end.
	uint8_t cursor;   // r11, or another register if the trace uses that.
	uint16_t spare;   // Registers that neither it nor its instructions use, a bit each.
	bool checks_itself;
	bool is_marked; // It starts a marked function. No trace runs into one.
};

struct plan_request {
	uint64_t pc;
	uint64_t start, end; // The readable code around it.
	bool is_volatile;
	uint16_t module;
	struct cache_options options;
	bool allows_gs;
	unsigned most_instructions;
	uint8_t cursor; // That of the trace that leads here.
};

// False if not even the first instruction can be translated. Calls instruction_decode.
bool plan_trace(struct plan *plan, const struct plan_request *request);
