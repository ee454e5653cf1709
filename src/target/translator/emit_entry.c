// What a trace checks before the program's first instruction, and the register that it takes for its cursor.
#include "target/translator/emitter.h"
#include "target/translator/rseq.h"

enum { PREFETCH_BYTES = 2048 };

static void borrow_cursor(struct assembler *as, unsigned cursor)
{
	asm_store(as, IN_CONTEXT(borrowed), cursor);
	asm_move(as, cursor, R11);
	asm_load(as, R11, IN_CONTEXT(registers[R11]));
}

// Ends a stub that turns back before the trace's first instruction.
static void turn_back(const struct emitter *emitter, enum link_kind kind, const uint8_t *stub)
{
	asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	return_cursor(&store.cold, emitter->plan->cursor);
	add_link((struct link){ .kind = kind, .target = emitter->trace->pc, .next = store.trace_count },
		 stub);
}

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
	restore_flags(&store.cold);
	turn_back(emitter, LINK_STALE, stale);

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

// It lies just before the entry, since jrcxz has only a short form.
static const uint8_t *emit_poll_exit(struct emitter *emitter)
{
	const uint8_t *exit = emitter->as->at, *stub = store.cold.at;
	turn_back(emitter, LINK_POLL, stub);
	asm_jump(emitter->as, stub);
	return exit;
}

static void emit_poll(struct emitter *emitter, const uint8_t *exit)
{
	struct assembler *as = emitter->as;
	asm_load(as, RCX, IN_CONTEXT(minus_limit));
	if (!options.counts_only)
		emit_limit_test(as, emitter->plan->cursor);
	asm_u8(as, 0xe3); // jrcxz
	asm_u8(as, exit - (as->at + 1));
	if (options.counts_only && rseq_shares_numbers()) { // No chunk fills up, so the polls count down.
		asm_lea(as, RCX, asm_at(RCX, -1));
		asm_store(as, IN_CONTEXT(minus_limit), RCX);
	}
}

static void emit_mark_check(struct emitter *emitter)
{
	struct assembler *as = emitter->as;
	const uint8_t *stub = store.cold.at;
	turn_back(emitter, LINK_ENTER, stub);
	asm_load(as, RCX, IN_CONTEXT(minus_entry));
	asm_lea(as, RCX, asm_indexed(RSP, RCX, 0, context_entry_key(emitter->trace->pc)));
	asm_literal(as, "\xe3\x05"); // jrcxz over the jump
	asm_jump(as, stub);
}

static void set_entry(struct emitter *emitter, enum entry_kind kind)
{
	emitter->trace->entries[kind] = offset_of(emitter->as->at) - emitter->trace->code;
}

void emit_entry(struct emitter *emitter)
{
	const struct plan *plan = emitter->plan;
	struct assembler *as = emitter->as;
	const uint8_t *poll_exit = emit_poll_exit(emitter);
	bool borrows = plan->cursor != R11;
	emitter->trace->code = offset_of(as->at);
	if (borrows) {
		asm_load(as, RCX, IN_CONTEXT(spill_2)); // ENTER_RCX_SPILLED
		set_entry(emitter, ENTER_PLAINLY);
		set_entry(emitter, ENTER_UNPOLLED);
		borrow_cursor(as, plan->cursor);
		set_entry(emitter, ENTER_BORROWING);
		set_entry(emitter, ENTER_BORROWING_UNPOLLED);
	}
	asm_store(as, IN_CONTEXT(spill_2), RCX);
	if (!borrows)
		set_entry(emitter, ENTER_RCX_SPILLED);
	emit_poll(emitter, poll_exit);
	if (plan->checks_itself)
		emit_self_check(emitter);
	if (plan->is_marked)
		emit_mark_check(emitter);
	asm_load(as, RCX, IN_CONTEXT(spill_2));
	if (!plan->checks_itself && !plan->is_marked)
		set_entry(emitter, borrows ? ENTER_BORROWING_UNPOLLED : ENTER_UNPOLLED);
	// Another core read this part of the chunk last, and each store would otherwise wait to get it back.
	if (!options.counts_only)
		asm_memory(as, OP_PREFETCH_TO_WRITE, PREFETCH_TO_L1, asm_at(plan->cursor, PREFETCH_BYTES));
}
