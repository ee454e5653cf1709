// What a trace checks before the program's first instruction, and the register that it takes for its cursor.
#include "target/translator/emitter.h"

enum { PREFETCH_BYTES = 2048 };

static void compare_code(struct assembler *as, uint64_t distance, const uint8_t *bytes, unsigned length)
{
	struct asm_address address = asm_at(RCX, (int32_t)distance);
	if (length == 2)
		asm_u8(as, 0x66);
	asm_memory(as, length == 1 ? 0x80 : OP_ARITH_IMM32, ARITH_CMP, address);
	for (unsigned i = 0; i < length; i++)
		asm_u8(as, bytes[i]);
}

// A trace that checks itself is one run of bytes, since it follows no jump.
static void emit_self_check(struct emitter *emitter)
{
	const struct plan *plan = emitter->plan;
	struct assembler *as = emitter->as;
	const uint8_t *stale = store.cold.at;
	asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	restore_flags(&store.cold);
	add_link((struct link){ .kind = LINK_STALE, .target = emitter->trace->pc, .next = store.trace_count },
		 stale);

	uint8_t bytes[PLAN_MAX_INSTRUCTIONS * MAX_INSTRUCTION_BYTES];
	unsigned length = 0;
	for (unsigned i = 0; i < plan->count; i++) {
		const struct instruction *instruction = &plan->instructions[i].instruction;
		memcpy(bytes + length, instruction->bytes, instruction->length);
		length += instruction->length;
	}
	save_flags(as);
	asm_constant(as, RCX, emitter->trace->pc);
	for (unsigned done = 0, width; done < length; done += width) {
		for (width = 4; done + width > length || (emitter->trace->pc + done) % width;)
			width /= 2;
		compare_code(as, done, bytes + done, width);
		asm_branch(as, CC_NE, stale);
	}
	restore_flags(as);
}

const uint8_t *emit_poll_exit(struct assembler *as, uint64_t pc)
{
	const uint8_t *exit = as->at, *stub = store.cold.at;
	asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	add_link((struct link){ .kind = LINK_POLL, .target = pc }, stub);
	asm_jump(as, stub);
	return exit;
}

static void emit_poll(struct assembler *as, const uint8_t *exit)
{
	asm_load(as, RCX, IN_CONTEXT(minus_limit));
	if (!options.counts_only)
		emit_limit_test(as, R11);
	asm_u8(as, 0xe3); // jrcxz
	asm_u8(as, exit - (as->at + 1));
	// Another core read this part of the chunk last, and each store would otherwise wait to get it back.
	if (!options.counts_only)
		asm_memory(as, OP_PREFETCH_TO_WRITE, PREFETCH_TO_L1, asm_at(R11, PREFETCH_BYTES));
}

static void emit_mark_check(struct emitter *emitter)
{
	struct assembler *as = emitter->as;
	uint64_t pc = emitter->trace->pc;
	const uint8_t *stub = store.cold.at;
	asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	add_link((struct link){ .kind = LINK_ENTER, .target = pc, .next = store.trace_count }, stub);
	asm_load(as, RCX, IN_CONTEXT(minus_entry));
	asm_lea(as, RCX, asm_indexed(RSP, RCX, 0, context_entry_key(pc)));
	asm_literal(as, "\xe3\x05"); // jrcxz over the jump
	asm_jump(as, stub);
}

void emit_entry(struct emitter *emitter, const uint8_t *poll_exit)
{
	const struct plan *plan = emitter->plan;
	struct trace *trace = emitter->trace;
	struct assembler *as = emitter->as;
	asm_store(as, IN_CONTEXT(spill_2), RCX);
	trace->entries[ENTER_RCX_SPILLED] = offset_of(as->at) - trace->code;
	emit_poll(as, poll_exit);
	if (plan->checks_itself)
		emit_self_check(emitter);
	if (plan->is_marked)
		emit_mark_check(emitter);
	asm_load(as, RCX, IN_CONTEXT(spill_2));
	if (options.counts_only && !plan->checks_itself && !plan->is_marked)
		trace->entries[ENTER_FORWARD] = offset_of(as->at) - trace->code;
	if (plan->cursor != R11) {
		asm_store(as, IN_CONTEXT(borrowed), plan->cursor);
		asm_move(as, plan->cursor, R11);
		asm_load(as, R11, IN_CONTEXT(registers[R11]));
	}
}

void return_cursor(struct emitter *emitter)
{
	unsigned cursor = emitter->plan->cursor;
	if (cursor != R11) {
		asm_store(emitter->as, IN_CONTEXT(registers[R11]), R11);
		asm_move(emitter->as, R11, cursor);
		asm_load(emitter->as, cursor, IN_CONTEXT(borrowed));
	}
}
