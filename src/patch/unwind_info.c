#include "patch/unwind_info.h"

#include <dwarf.h>

#include "base/invariant.h"
#include "binary/unwind.h"

enum { HEADER_SIZE = 20, CIE_SIZE = 24 };

static void emit_constant(struct code *code, uint32_t value)
{
	emit(code, DW_OP_const4u);
	emit_u32(code, value);
}

static void emit_rule(struct code *code, uint8_t reg, const struct code *expression)
{
	size_t size = expression->bytes.count;
	emit(code, DW_CFA_val_expression, reg, 0x80 | (size & 0x7f), size >> 7);
	emit_bytes(code, expression->bytes.items, size);
}

// libgcc tells frames apart by their CFA, so this one's is rsp + 8 although it has no size. The rule for rsp
// starts from the CFA and corrects that.
static void emit_tables(struct code *code, uint64_t start, uint64_t end, const struct code *stack_pointer,
			const struct code *return_address)
{
	uint64_t header = code_here(code), cie = header + HEADER_SIZE + 4, fde = cie + CIE_SIZE;
	emit(code, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4);
	emit_u32(code, cie - code_here(code));
	emit_u32(code, 1);
	emit_u32(code, start - header);
	emit_u32(code, fde - header);
	emit_u32(code, 0);

	emit_u32(code, CIE_SIZE - 4);
	emit_u32(code, 0);
	emit(code, 1, 'z', 'R', 0, 1, 0x78 /* -8 */, DWARF_RIP, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
	emit(code, DW_CFA_def_cfa, DWARF_RSP, 8, DW_CFA_nop, DW_CFA_nop, DW_CFA_nop, DW_CFA_nop);

	emit_u32(code, 0);
	emit_u32(code, code_here(code) - cie);
	emit_u32(code, start - code_here(code));
	emit_u32(code, end - start);
	emit(code, 0);
	emit_rule(code, DWARF_RSP, stack_pointer);
	emit_rule(code, DWARF_RIP, return_address);
	while (code_here(code) % 8)
		emit(code, DW_CFA_nop);
	uint32_t length = code_here(code) - fde - 4;
	memcpy(code->bytes.items + (fde - code->origin), &length, sizeof(length));
	emit_u32(code, 0);
}

void emit_area_unwind_info(struct code *code, const struct agent_module *module)
{
	scoped(code) struct code stack_pointer = { 0 }, search = { 0 };
	emit(&stack_pointer, DW_OP_breg16, 0, DW_OP_deref_size, 4, DW_OP_const4u);
	emit_bytes(&stack_pointer, (const uint8_t[]){ DROP_RETURN_ADDRESS }, 4);
	emit(&stack_pointer, DW_OP_ne, DW_OP_lit3, DW_OP_shl, DW_OP_minus);

	// code_map_find(), unrolled. The stack holds the key and the entry.
	emit(&search, DW_OP_const8u);
	emit_u64(&search, 2 * module->area + code_map_key(0, MAP_IS_PROBE));
	emit(&search, DW_OP_breg16, 0, DW_OP_dup, DW_OP_plus, DW_OP_minus, DW_OP_const8u);
	emit_u64(&search, module->map);
	for (uint32_t count = module->map_count; count > 1; count -= count / 2) {
		emit_constant(&search, count / 2 * sizeof(struct code_map_entry));
		emit(&search, DW_OP_over, DW_OP_over, DW_OP_plus, DW_OP_deref_size, 4, DW_OP_pick, 3,
		     DW_OP_ge, DW_OP_mul, DW_OP_plus);
	}
	// An unwinder looks one byte before a return address, so give it one byte past the original.
	emit(&search, DW_OP_deref, DW_OP_const1u, 32, DW_OP_shra, DW_OP_const8u);
	emit_u64(&search, module->text + 1);
	emit(&search, DW_OP_plus);
	emit_tables(code, module->area + UNWIND_INFO_SIZE, module->map, &stack_pointer, &search);
	INVARIANT(code_here(code) <= module->area + UNWIND_INFO_SIZE);
}
