// instruction.h: an instruction's length, fields and control flow.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "x86/machine.h"

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, // conditional
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	// Execution does not continue after these.
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

enum {
	OPCODE_0F = 0x100,    // added to the second byte of a two-byte opcode
	OPCODE_OTHER = 0x200, // three-byte, VEX, EVEX and XOP opcodes
	OPCODE_ENDBR = OPCODE_0F | 0x1e,
	OPCODE_SYSCALL = OPCODE_0F | 0x05,
	REX_W = 8,
};

struct instruction {
	uint8_t length;
	uint8_t flow;
	uint16_t opcode;
	uint8_t rex;
	uint8_t reg;             // ModRM's register field, or opcode extension
	uint8_t rm_register;     // its other operand, if that is a register
	uint8_t base;            // of a memory operand without an index
	uint8_t rip_relative_at; // where a displacement from the next instruction starts, or 0
	bool has_repeat_prefix;
	int32_t displacement;
	int32_t immediate; // or a direct branch's distance from the next instruction
};

static inline bool flow_ends_block(enum flow flow)
{
	return flow >= FLOW_JUMP;
}

static inline bool flow_is_direct(enum flow flow)
{
	return flow == FLOW_BRANCH || flow == FLOW_CALL || flow == FLOW_JUMP;
}

static inline bool flow_is_call(enum flow flow)
{
	return flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
}

static inline uint64_t branch_target(const struct instruction *instruction, uint64_t address)
{
	return address + instruction->length + instruction->immediate;
}

// Of an instruction that has a `rip_relative_at`.
static inline uint64_t operand_address(const struct instruction *instruction, uint64_t address)
{
	return address + instruction->length + instruction->displacement;
}

static inline bool is_padding(const struct instruction *instruction)
{
	return (instruction->opcode == 0x90 && !instruction->rex && !instruction->has_repeat_prefix) ||
	       instruction->opcode == (OPCODE_0F | 0x1f) || instruction->opcode == 0xcc;
}
