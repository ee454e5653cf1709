// unwind.h: from one frame's registers to its caller's, by DWARF call frame information.
//
// libdw interprets the tables, which is slow. A frame_rule is the outcome for one address, made to be cached.
#pragma once

#include "binary/image.h"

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

enum rule_kind {
	RULE_NONE,      // the tables do not cover the address
	RULE_OUTERMOST, // the frame has no caller
	RULE_OFFSETS,
	RULE_EXPRESSIONS,
};

enum { SAVED_REGISTERS = 7 };

struct frame_rule {
	Dwarf_Frame *expressions;
	int32_t cfa_offset;
	int16_t saved_at[SAVED_REGISTERS]; // from the CFA; 0 if the register is unchanged
	uint8_t cfa_register;
	uint8_t kind;
	bool is_signal_frame; // its caller was interrupted, so that address is not a return address
};

// Start with { .image = image }.
struct unwind_tables {
	struct image *image;
	Dwarf_CFI *eh_frame;
	bool opened;
};

struct frame_rule unwind_rule_at(struct unwind_tables *tables, uint64_t address);
void drop_frame_rule(struct frame_rule *rule);
void drop_unwind_tables(struct unwind_tables *tables);

bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *word);
// Each makes the registers the caller's. False, with nothing changed, if that lies beyond the copy.
bool unwind_by_rule(const struct frame_rule *rule, const struct stack_copy *stack,
		    struct registers *registers);
bool unwind_by_frame_pointer(const struct stack_copy *stack, struct registers *registers);
