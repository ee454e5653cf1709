#include "binary/x86_prologue.h"

#include "x86/skim.h"

static bool sets_frame_pointer(const struct instruction *at)
{
	return (at->opcode == 0x89 && at->reg == RSP && at->rm_register == RBP) ||
	       (at->opcode == 0x8b && at->reg == RBP && at->rm_register == RSP);
}

struct frame_layout x86_frame_layout(const struct image *image, struct address_range function,
				     uint64_t address)
{
	enum { ADD = 0, AND = 4, SUBTRACT = 5 };
	struct frame_layout layout = { 0 };
	size_t size = function.end - function.start;
	const uint8_t *bytes = image_bytes_at(image, function.start, size);
	bool has_frame = false, is_prologue = true;
	struct instruction at;
	for (size_t offset = 0;
	     bytes && offset < address - function.start && x86_skim(bytes + offset, size - offset, &at);
	     offset += at.length) {
		bool moves_stack = at.rex & REX_W && at.rm_register == RSP,
		     by_constant = moves_stack && (at.opcode == 0x81 || at.opcode == 0x83);
		layout.is_dynamic |= (moves_stack && at.opcode == 0x29) || (by_constant && at.reg == AND);
		is_prologue &= !has_frame || at.flow == FLOW_NEXT;
		int64_t growth = at.opcode >= 0x50 && at.opcode <= 0x57 ? 8
				 : by_constant && at.reg == SUBTRACT    ? at.immediate
				 : by_constant && at.reg == ADD         ? -(int64_t)at.immediate
									: 0;
		layout.least_size += has_frame && is_prologue && growth > 0 ? growth : 0;
		has_frame |= sets_frame_pointer(&at);
	}
	layout.is_dynamic |= !has_frame;
	return layout;
}
