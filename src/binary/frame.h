// frame.h: a frame's registers, the copy of its stack, and the rule that leads to its caller.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16, DWARF_REGISTERS };

// By DWARF's numbers. Above the innermost frame only the callee-saved ones mean anything.
struct registers {
	uint64_t value[DWARF_REGISTERS];
};

// The only memory that unwinding can read.
struct stack_copy {
	uint64_t start;
	const uint8_t *bytes;
	size_t size;
};

static inline bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t at = address - stack->start;
	if (at >= stack->size || stack->size - at < sizeof(*word))
		return false;
	memcpy(word, stack->bytes + at, sizeof(*word));
	return true;
}

enum rule_kind {
	RULE_NONE,      // the tables do not cover the address
	RULE_OUTERMOST, // the frame has no caller
	RULE_OFFSETS,
	RULE_READ_OFFSETS, // from a word on the stack, as after rsp was aligned and its old value stored
	RULE_EXPRESSIONS,
};

enum { SAVED_REGISTERS = 7 };

struct frame_rule {
	Dwarf_Frame *expressions;
	int32_t cfa_offset;
	int16_t saved_at[SAVED_REGISTERS]; // from the CFA; 0 if the register is unchanged
	int16_t read_at;                   // of that word, from the register
	uint8_t cfa_register;
	uint8_t kind;
	bool is_signal_frame; // its caller was interrupted, so that address is not a return address
};
