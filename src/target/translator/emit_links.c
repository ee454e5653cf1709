// The ways from one trace to the next: direct jumps, and the lookup of indirect ones.
#include "target/translator/emit.h"
#include "target/translator/emitter.h"

void return_cursor(struct assembler *as, unsigned cursor)
{
	if (cursor == R11)
		return;
	asm_store(as, IN_CONTEXT(registers[R11]), R11);
	asm_move(as, R11, cursor);
	asm_load(as, cursor, IN_CONTEXT(borrowed));
}

uint32_t add_link(struct link link, const uint8_t *stub)
{
	link.stub = offset_of(stub);
	asm_store_u32(&store.cold, IN_CONTEXT(exit), store.link_count);
	asm_jump(&store.cold, store.leave);
	store.links[store.link_count] = link;
	return store.link_count++;
}

static uint32_t jump_through(struct assembler *as, struct link link)
{
	const uint8_t *stub = store.cold.at;
	asm_align_field(as, 1);
	link.field = offset_of(asm_jump(as, stub));
	if (link.is_landing_pad)
		asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	return add_link(link, stub);
}

void link_exit(struct emitter *emitter, uint8_t *field, struct link link)
{
	link.field = offset_of(field);
	link.is_forward = link.target > emitter->trace->pc;
	link.cursor = emitter->plan->cursor;
	link.depth = emitter->planned->slot_end <= MOST_UNPOLLED_SLOTS ? emitter->trace->depth : DEEPEST;
	if (link.cursor == R11) {
		asm_retarget(field, store.cold.at);
		add_link(link, store.cold.at);
	} else {
		emitter->waiting_exits[emitter->waiting_count++] = link;
	}
}

void emit_waiting_exits(struct emitter *emitter)
{
	struct assembler *as = emitter->as;
	while (emitter->waiting_count) {
		struct link link = emitter->waiting_exits[--emitter->waiting_count];
		asm_retarget(store.base + link.field, as->at);
		link.stub = offset_of(as->at);
		store.links[store.link_count++] = link;
		return_cursor(as, link.cursor);
		jump_through(as, link);
	}
}

static void restore_lookup_registers(struct assembler *as)
{
	asm_load(as, RAX, IN_CONTEXT(spill));
	asm_load(as, RCX, IN_CONTEXT(spill_2));
}

static const uint8_t *emit_lookup_exit(struct assembler *as, uint32_t exit)
{
	const uint8_t *start = as->at;
	asm_store(as, IN_CONTEXT(pc), RAX);
	restore_lookup_registers(as);
	asm_store_u32(as, IN_CONTEXT(exit), exit);
	asm_jump(as, store.leave);
	return start;
}

void emit_shared_routines(void)
{
	struct assembler *as = &store.cold;
	as->at += -(uintptr_t)(as->at + 6) % 8;
	store.leave = as->at;
	asm_literal(as, "\xff\x25\x00\x00\x00\x00"); // jmp [rip]
	asm_u64(as, (uint64_t)leave_cache);
	store.lookup_miss = emit_lookup_exit(as, EXIT_LOOKUP);
	store.left_frame = emit_lookup_exit(as, EXIT_LEAVE);
	for (unsigned i = 0; i < LOOKUP_BUCKETS; i++)
		atomic_init(&store.lookup[i], store.lookup_miss);
}

uint32_t emit_landing_pad(uint64_t pc)
{
	struct assembler *as = &store.hot;
	_Atomic(const uint8_t *) *bucket = &store.lookup[pc % LOOKUP_BUCKETS];
	const uint8_t *pad = as->at;
	if (pc <= INT32_MAX) {
		asm_lea(as, RCX, asm_at(RAX, -(int32_t)pc));
	} else {
		asm_constant(as, RCX, -pc);
		asm_lea(as, RCX, asm_indexed(RCX, RAX, 0, 0));
	}
	asm_literal(as, "\xe3\x05"); // jrcxz over the jump
	asm_jump(as, atomic_load(bucket));
	asm_load(as, RAX, IN_CONTEXT(spill));
	uint32_t link = jump_through(as, (struct link){ .kind = LINK_JUMP,
							.target = pc,
							.is_landing_pad = true,
							.cursor = R11,
							.depth = DEEPEST });
	atomic_store_explicit(bucket, pad, memory_order_release);
	return link;
}

void emit_lookup(struct assembler *as)
{
	asm_constant(as, RCX, (uintptr_t)store.lookup / 8);
	asm_literal(as, "\x66\x89\xc1"); // mov cx, ax
	asm_memory(as, OP_UNARY, UNARY_JMP, asm_indexed(NO_REG, RCX, 3, 0));
}
