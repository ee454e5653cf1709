// The code that writes records.
#include "target/translator/emitter.h"

static struct asm_address slot_address(const struct emitter *emitter, unsigned slot)
{
	return asm_at(emitter->plan->cursor, ((int)slot - (int)emitter->advanced) * 8);
}

void complete_record(struct emitter *emitter, bool leaves_trace)
{
	const struct planned *planned = emitter->planned;
	if (options.counts_only)
		return;
	asm_store_u32(emitter->as, slot_address(emitter, 0), add_path(emitter, planned, leaves_trace));
	if (planned->slot_end != emitter->advanced)
		asm_lea(emitter->as, emitter->plan->cursor, slot_address(emitter, planned->slot_end));
	emitter->advanced = planned->slot_end;
}

static void emit_vector_save(struct assembler *as, const struct save *save, struct asm_address to)
{
	unsigned inverted = (~((save->reg & 8) >> 1 | asm_address_extension(to)) & 7) << 5;
	asm_u8(as, save->kind == SAVE_ZMM ? 0x62 : 0xc4);
	asm_u8(as, inverted | (save->kind == SAVE_ZMM ? ~save->reg & 16 : 0) | 1);
	if (save->kind == SAVE_ZMM)
		asm_literal(as, "\xfe\x48\x7f"); // vmovdqu64
	else if (save->kind == SAVE_YMM)
		asm_literal(as, "\x7e\x7f"); // vmovdqu
	else if (save->kind == SAVE_MASK_64)
		asm_literal(as, "\xf8\x91"); // kmovq
	else
		asm_literal(as, "\x78\x91"); // kmovw
	asm_operand(as, save->reg, to, true);
}

void emit_saves(struct emitter *emitter, bool after)
{
	for (unsigned i = 0; i < emitter->planned->save_count; i++) {
		const struct save *save = &emitter->planned->saves[i];
		if (after != (save->kind == SAVE_GENERAL_AFTER || save->kind == SAVE_TARGET))
			continue;
		if (after || save->kind == SAVE_GENERAL)
			asm_store(emitter->as, slot_address(emitter, save->slot), save->reg);
		else
			emit_vector_save(emitter->as, save, slot_address(emitter, save->slot));
	}
}
