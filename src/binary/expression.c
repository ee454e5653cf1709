#include "binary/expression.h"

#include <dwarf.h>

enum { DEEPEST = 16 };

static bool register_plus(const struct frame_state *state, uint64_t number, uint64_t offset, uint64_t *value)
{
	if (number < DWARF_REGISTERS)
		*value = state->registers->value[number] + offset;
	return number < DWARF_REGISTERS;
}

static bool as_operand(const Dwarf_Op *op, const struct frame_state *state, uint64_t *value)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_plus(state, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx)
		return register_plus(state, op->number, op->number2, value);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = state->cfa;
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	// clang-format off
	switch (atom) {
	case DW_OP_plus:  *left += right; break;
	case DW_OP_minus: *left -= right; break;
	case DW_OP_mul:   *left *= right; break;
	case DW_OP_and:   *left &= right; break;
	case DW_OP_or:    *left |= right; break;
	case DW_OP_shl:   *left <<= right & 63; break;
	case DW_OP_shr:   *left >>= right & 63; break;
	case DW_OP_ge:    *left = (int64_t)*left >= (int64_t)right; break;
	case DW_OP_lt:    *left = (int64_t)*left < (int64_t)right; break;
	case DW_OP_drop:  break;
	default:          return false;
	}
	// clang-format on
	return true;
}

bool expression_compute(const Dwarf_Op *ops, size_t count, const struct frame_state *state, uint64_t *result)
{
	uint64_t values[DEEPEST] = { 0 };
	size_t depth = 0;
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth < DEEPEST && as_operand(op, state, &values[depth])) {
			depth++;
		} else if (depth && op->atom == DW_OP_plus_uconst) {
			values[depth - 1] += op->number;
		} else if (depth && op->atom == DW_OP_deref) {
			if (!stack_read(state->stack, values[depth - 1], &values[depth - 1]))
				return false;
		} else if (depth >= 2 && combine(op->atom, &values[depth - 2], values[depth - 1])) {
			depth--;
		} else {
			return false;
		}
	}
	if (depth)
		*result = values[depth - 1];
	return depth > 0;
}

bool expression_fetch(const Dwarf_Op *ops, size_t count, const struct frame_state *state, uint64_t *value)
{
	if (!count)
		return false;
	if (ops->atom == DW_OP_regx)
		return register_plus(state, ops->number, 0, value);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return expression_compute(ops, count - 1, state, value);
	uint64_t address;
	return expression_compute(ops, count, state, &address) && stack_read(state->stack, address, value);
}
