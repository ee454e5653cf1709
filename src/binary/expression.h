// expression.h: the DWARF expressions that call frame information uses. Those with branches are refused.
#pragma once

#include "binary/frame.h"

struct frame_state {
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t cfa;
};

// The number that the operations leave on top. Each of these leaves its output alone if it fails.
bool expression_compute(const Dwarf_Op *ops, size_t count, const struct frame_state *state, uint64_t *result);
// What is at the place that they describe: a register, memory, or a plain value.
bool expression_fetch(const Dwarf_Op *ops, size_t count, const struct frame_state *state, uint64_t *value);
