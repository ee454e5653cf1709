#include "binary/unwind.h"

#include <dwarf.h>

#include "binary/expression.h"
#include "binary/go_table.h"

static const uint8_t saved_registers[SAVED_REGISTERS] = { DWARF_RIP, DWARF_RBX, DWARF_RBP, 12, 13, 14, 15 };

static Dwarf_Frame *find_frame(struct unwind_tables *tables, uint64_t address)
{
	struct image *image = tables->image;
	if (!image_is_intact(image))
		return NULL;
	if (!tables->opened)
		tables->eh_frame = dwarf_getcfi_elf(image->elf);
	tables->opened = true;
	Dwarf_Frame *frame = NULL;
	if (tables->eh_frame && !dwarf_cfi_addrframe(tables->eh_frame, address, &frame))
		return frame;
	// Opening DWARF can mean inflating all of it, so look before.
	bool has_more = elf_section_named(image->elf, ".debug_frame") ||
			elf_section_named(image_debug_elf(image), ".debug_frame");
	Dwarf_CFI *debug_frame = has_more ? dwarf_getcfi(image_dwarf(image)) : NULL;
	return debug_frame && !dwarf_cfi_addrframe(debug_frame, address, &frame) ? frame : NULL;
}

// False if the register needs more than an offset from the CFA.
static bool find_offset(Dwarf_Frame *frame, int number, int16_t *offset)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	if (!count)
		return true;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return false;
	*offset = (int16_t)ops[1].number;
	return *offset == (int64_t)ops[1].number;
}

static bool reduce_to_offsets(Dwarf_Frame *frame, struct frame_rule *rule)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number >= DWARF_REGISTERS || (int32_t)ops->number2 != (int64_t)ops->number2)
		return false;
	rule->cfa_register = ops->number;
	rule->cfa_offset = (int32_t)ops->number2;
	for (int i = 0; i < SAVED_REGISTERS; i++)
		if (!find_offset(frame, saved_registers[i], &rule->saved_at[i]))
			return false;
	// Nearly always, the caller's stack pointer is the CFA.
	return !dwarf_frame_register(frame, DWARF_RSP, room, &ops, &count) &&
	       (!count ||
		(count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value));
}

struct frame_rule unwind_rule_at(struct unwind_tables *tables, uint64_t address)
{
	struct frame_rule rule = { .kind = RULE_NONE };
	if (go_rule_at(image_go_table(tables->image), address, &rule))
		return rule;
	scoped(mem) Dwarf_Frame *frame = find_frame(tables, address);
	Dwarf_Op room[3], *ops;
	size_t count;
	if (!frame || dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame) != DWARF_RIP ||
	    dwarf_frame_register(frame, DWARF_RIP, room, &ops, &count))
		return rule;
	rule.kind = !count                            ? RULE_OUTERMOST
		    : reduce_to_offsets(frame, &rule) ? RULE_OFFSETS
						      : RULE_EXPRESSIONS;
	if (rule.kind == RULE_EXPRESSIONS)
		rule.expressions = take(frame);
	return rule;
}

void drop_frame_rule(struct frame_rule *rule)
{
	free(take(rule->expressions));
}

void drop_unwind_tables(struct unwind_tables *tables)
{
	if (tables->eh_frame)
		dwarf_cfi_end(take(tables->eh_frame));
}

// A slot that cannot be read leaves its register as it is. That is right in an epilogue, where the tables
// still name the slots of registers that have been popped.
static bool unwind_by_offsets(const struct frame_rule *rule, const struct stack_copy *stack,
			      struct registers *registers)
{
	uint64_t base = registers->value[rule->cfa_register];
	if (rule->kind == RULE_READ_OFFSETS &&
	    (!stack_read(stack, base + rule->read_at, &base) || base <= registers->value[DWARF_RSP]))
		return false;
	uint64_t cfa = base + rule->cfa_offset;
	if (!stack_read(stack, cfa + rule->saved_at[0], &registers->value[DWARF_RIP]))
		return false;
	for (int i = 1; i < SAVED_REGISTERS; i++)
		if (rule->saved_at[i])
			stack_read(stack, cfa + rule->saved_at[i], &registers->value[saved_registers[i]]);
	registers->value[DWARF_RSP] = cfa;
	return true;
}

static bool unwind_by_expressions(Dwarf_Frame *frame, const struct stack_copy *stack,
				  struct registers *registers)
{
	struct frame_state state = { registers, stack };
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) || !expression_compute(ops, count, &state, &state.cfa))
		return false;
	struct registers caller = *registers;
	caller.value[DWARF_RSP] = state.cfa;
	for (int number = 0; number < DWARF_REGISTERS; number++) {
		bool restored = !dwarf_frame_register(frame, number, room, &ops, &count) &&
				expression_fetch(ops, count, &state, &caller.value[number]);
		if (!restored && number == DWARF_RIP)
			return false;
	}
	*registers = caller;
	return true;
}

bool unwind_by_rule(const struct frame_rule *rule, const struct stack_copy *stack,
		    struct registers *registers)
{
	if (rule->kind == RULE_OFFSETS || rule->kind == RULE_READ_OFFSETS)
		return unwind_by_offsets(rule, stack, registers);
	return rule->kind == RULE_EXPRESSIONS && unwind_by_expressions(rule->expressions, stack, registers);
}

bool unwind_by_frame_pointer(const struct stack_copy *stack, struct registers *registers)
{
	static const struct frame_rule rule = { .cfa_register = DWARF_RBP,
						.cfa_offset = 16,
						.saved_at = { -8, 0, -16 } };
	uint64_t frame = registers->value[DWARF_RBP];
	return frame % 8 == 0 && frame >= registers->value[DWARF_RSP] &&
	       unwind_by_offsets(&rule, stack, registers);
}
