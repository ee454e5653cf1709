// unwind.h: from one frame's registers to its caller's, by DWARF call frame information.
//
// libdw interprets the tables, which is slow. A frame_rule is the outcome for one address, made to be cached.
#pragma once

#include "binary/frame.h"
#include "binary/image.h"

// Start with { .image = image }.
struct unwind_tables {
	struct image *image;
	Dwarf_CFI *eh_frame;
	bool opened;
};

struct frame_rule unwind_rule_at(struct unwind_tables *tables, uint64_t address);
void drop_frame_rule(struct frame_rule *rule);
void drop_unwind_tables(struct unwind_tables *tables);

// Each makes the registers the caller's. False, with nothing changed, if that lies beyond the copy.
bool unwind_by_rule(const struct frame_rule *rule, const struct stack_copy *stack,
		    struct registers *registers);
bool unwind_by_frame_pointer(const struct stack_copy *stack, struct registers *registers);
