// A trace looks like this, with the program's own instructions in the middle:
//
//	...; jrcxz poll                    is there room for a record?
//	mov [r11 + 8], rdi                 a register, just before an address first needs it
//	...
//	mov dword [r11], PATH              at each exit: complete the record,
//	lea r11, [r11 + 16]
//	jne next                           and go straight on to the next trace
//
// When only instructions are counted, r11 points to a bank of counters instead, and each run of instructions
// up to an exit has one `inc qword [r11 + 8 * PATH]`, at a place where the flags are about to be set anew.
//
// Nothing here touches the program's stack beyond what the program does. The flags are the program's at
// every exit and fault, even where it is about to overwrite them: a signal handler may look, or change the
// code. Every added access is aligned, since the program may have turned alignment checks on.
#include "target/translator/emit.h"

#include "target/translator/recorder.h"

#define IN_CONTEXT(field) in_context(offsetof(struct context, field))

enum { NEAR_ENOUGH = INT32_MAX - 64, PREFETCH_BYTES = 2048 };

struct emitter {
	struct assembler *as;
	const struct plan *plan;
	const struct planned *planned;
	struct location *location;
	struct trace *trace;
	uint32_t next_path;
	unsigned advanced;
	unsigned path_end, counts_at; // Instructions, when only those are counted.
};

static struct asm_address in_context(size_t offset)
{
	return (struct asm_address){
		.base = NO_REG, .index = NO_REG, .segment = PREFIX_GS, .displacement = (int32_t)offset
	};
}

static uint32_t offset_of(const uint8_t *code)
{
	return (uint32_t)(code - store.base);
}

// Adds a link whose stub is whatever was written to the cold code from `stub` on, then a call for help.
static uint32_t add_link(struct link link, const uint8_t *stub)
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
	if (link.entry == ENTER_RCX_SPILLED)
		asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	return add_link(link, stub);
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
	uint32_t link = jump_through(
		as, (struct link){ .kind = LINK_JUMP, .target = pc, .entry = ENTER_RCX_SPILLED });
	atomic_store_explicit(bucket, pad, memory_order_release);
	return link;
}

static void save_flags(struct assembler *as)
{
	asm_store(as, IN_CONTEXT(spill), RAX);
	asm_literal(as, "\x9f\x0f\x90\xc0"); // lahf; seto al
}

static void restore_flags(struct assembler *as)
{
	asm_literal(as, "\x04\x7f\x9e"); // add al, 127; sahf
	asm_load(as, RAX, IN_CONTEXT(spill));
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

// It lies just before the entry, since jrcxz has only a short form.
static const uint8_t *emit_poll_exit(struct assembler *as, uint64_t pc)
{
	const uint8_t *exit = as->at, *stub = store.cold.at;
	asm_load(&store.cold, RCX, IN_CONTEXT(spill_2));
	add_link((struct link){ .kind = LINK_POLL, .target = pc }, stub);
	asm_jump(as, stub);
	return exit;
}

// Compares without the flags. Given minus a limit, rcx becomes zero if the register has reached that.
static void emit_limit_test(struct assembler *as, unsigned reg)
{
	asm_lea(as, RCX, asm_indexed(reg, RCX, 0, 0));
	asm_literal(as, "\x48\x0f\xc9\x0f\xb6\xc9"); // bswap rcx; movzx ecx, cl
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

static void emit_entry(struct emitter *emitter, const uint8_t *poll_exit)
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

static void return_cursor(struct emitter *emitter)
{
	unsigned cursor = emitter->plan->cursor;
	if (cursor != R11) {
		asm_store(emitter->as, IN_CONTEXT(registers[R11]), R11);
		asm_move(emitter->as, R11, cursor);
		asm_load(emitter->as, cursor, IN_CONTEXT(borrowed));
	}
}

static struct asm_address slot_address(const struct emitter *emitter, unsigned slot)
{
	return asm_at(emitter->plan->cursor, ((int)slot - (int)emitter->advanced) * 8);
}

// Completes the record of the path that ends with the current instruction.
static void complete_record(struct emitter *emitter, bool leaves_trace)
{
	const struct planned *planned = emitter->planned;
	if (options.counts_only)
		return;
	image->paths[emitter->next_path] = (struct cache_path){
		.first_step = emitter->trace->first_step,
		.module = emitter->trace->module,
		.step_count = planned->step_end,
		.slot_count = planned->slot_end,
		.leaves_trace = leaves_trace,
	};
	asm_store_u32(emitter->as, slot_address(emitter, 0), emitter->next_path++);
	if (planned->slot_end != emitter->advanced)
		asm_lea(emitter->as, emitter->plan->cursor, slot_address(emitter, planned->slot_end));
	emitter->advanced = planned->slot_end;
}

static bool has_side_exit(const struct planned *planned)
{
	return planned->instruction.flow == FLOW_BRANCH || planned->instruction.flow == FLOW_LOOP;
}

static struct asm_address counter_address(const struct emitter *emitter)
{
	return asm_at(emitter->plan->cursor, (int32_t)((emitter->next_path - 1) * sizeof(uint64_t)));
}

static void start_counted_path(struct emitter *emitter, unsigned first)
{
	const struct planned *instructions = emitter->plan->instructions;
	unsigned end = first + 1;
	while (end < emitter->plan->count && !has_side_exit(&instructions[end - 1]))
		end++;
	emitter->path_end = end;
	emitter->counts_at = end - 1;
	while (emitter->counts_at > first && !instructions[emitter->counts_at].instruction.sets_flags_anew)
		emitter->counts_at--;
	image->paths[emitter->next_path++] = (struct cache_path){
		.first_step = emitter->trace->first_step + first,
		.module = emitter->trace->module,
		.step_count = end - first,
		.slot_count = 1,
	};
}

// A register's trip through memory delays whatever needs it next, so the unused ones take turns.
static unsigned next_spare_register(const struct emitter *emitter)
{
	unsigned spare = emitter->plan->spare;
	if (!spare)
		return RAX;
	for (unsigned turn = emitter->next_path % __builtin_popcount(spare); turn > 0; turn--)
		spare &= spare - 1;
	return __builtin_ctz(spare);
}

// Comes before the instruction's own code.
static void emit_count(struct emitter *emitter, unsigned position)
{
	const struct instruction *instruction = &emitter->planned->instruction;
	struct assembler *as = emitter->as;
	if (position == emitter->path_end)
		start_counted_path(emitter, position);
	if (instruction->flow == FLOW_REPEAT) {
		asm_store(as, IN_CONTEXT(repeats), RCX);
		return;
	}
	emitter->location->is_counted = position >= emitter->counts_at;
	if (position == emitter->counts_at && instruction->sets_flags_anew) {
		asm_memory(as, OP_UNARY | OP_WIDE, UNARY_INC, counter_address(emitter));
	} else if (position == emitter->counts_at) {
		unsigned scratch = next_spare_register(emitter);
		asm_store(as, IN_CONTEXT(spill), scratch);
		asm_load(as, scratch, counter_address(emitter));
		asm_lea(as, scratch, asm_at(scratch, 1));
		asm_store(as, counter_address(emitter), scratch);
		asm_load(as, scratch, IN_CONTEXT(spill));
	}
}

// Each element counts, and so does the round that finds rcx to be zero.
static void emit_repeat_count(struct emitter *emitter)
{
	struct assembler *as = emitter->as;
	unsigned width = emitter->planned->instruction.accesses[0].flags & CACHE_ADDRESS_32 ? 0 : OP_WIDE;
	save_flags(as);
	asm_store(as, IN_CONTEXT(spill_2), RCX);
	asm_memory(as, OP_SUB_FROM | width, RCX, IN_CONTEXT(repeats));
	asm_arith(as, ARITH_CMP, width, RCX, 1);
	asm_memory(as, OP_LOAD | width, RCX, IN_CONTEXT(repeats));
	asm_memory(as, OP_ADC_TO | OP_WIDE, RCX, counter_address(emitter));
	asm_load(as, RCX, IN_CONTEXT(spill_2));
	restore_flags(as);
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

static void emit_saves(struct emitter *emitter, bool after)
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

static unsigned pick_scratch(const struct emitter *emitter, unsigned candidates)
{
	unsigned taken = emitter->planned->instruction.used | 1U << emitter->plan->cursor |
			 1U << emitter->location->spill;
	return __builtin_ctz(candidates & ~taken & ~(1U << RSP | 1U << R12));
}

// Installs the program's gs for one instruction, while a scratch register keeps hold of the context.
static void lend_gs(struct emitter *emitter)
{
	struct assembler *as = emitter->as;
	unsigned cursor = emitter->plan->cursor, holder = pick_scratch(emitter, 0xffff);
	emitter->location->spill_2 = holder;
	asm_store(as, IN_CONTEXT(spill_2), holder);
	asm_load(as, holder, IN_CONTEXT(self));
	asm_store(as, IN_CONTEXT(cursor), cursor);
	asm_load(as, cursor, IN_CONTEXT(gs_base));
	asm_u8(as, 0xf3);
	asm_registers(as, 0x0fae | OP_WIDE, 3, cursor); // wrgsbase
	asm_load(as, cursor, asm_at(holder, CONTEXT_CURSOR));
}

static void reclaim_gs(struct emitter *emitter)
{
	unsigned holder = emitter->location->spill_2;
	asm_u8(emitter->as, 0xf3);
	asm_registers(emitter->as, 0x0fae | OP_WIDE, 3, holder);
	asm_load(emitter->as, holder, IN_CONTEXT(spill_2));
}

static bool is_near(const struct assembler *as, uint64_t address)
{
	return address - (uint64_t)as->at + NEAR_ENOUGH < 2ULL * NEAR_ENOUGH;
}

static bool may_be_absolute(const struct instruction *instruction)
{
	return instruction->target <= INT32_MAX && !(instruction->rip_rex & 2) &&
	       instruction->length < MAX_INSTRUCTION_BYTES;
}

static void copy_bytes(struct assembler *as, const uint8_t *bytes, unsigned length)
{
	for (unsigned i = 0; i < length; i++)
		asm_u8(as, bytes[i]);
}

// Copies an instruction, giving its rip-relative operand a form that works from the code cache.
static void copy_relocated(struct assembler *as, const struct instruction *instruction, unsigned base)
{
	unsigned modrm = instruction->rip_modrm, tail = instruction->length - modrm - 5;
	unsigned reg_field = instruction->bytes[modrm] & 0x38;
	bool near = is_near(as, instruction->target);
	copy_bytes(as, instruction->bytes, modrm);
	if (base != NO_REG) {
		asm_u8(as, 0x80 | reg_field | (base & 7));
		asm_u32(as, 0);
	} else if (near) {
		asm_u8(as, reg_field | RBP);
		asm_relative(as, as_pointer(instruction->target - tail));
	} else {
		asm_u8(as, reg_field | RSP);
		asm_u8(as, 0x25);
		asm_u32(as, (uint32_t)instruction->target);
	}
	copy_bytes(as, instruction->bytes + modrm + 5, tail);
}

static void emit_plain(struct emitter *emitter)
{
	const struct instruction *instruction = &emitter->planned->instruction;
	struct assembler *as = emitter->as;
	unsigned base = NO_REG;
	if (instruction->rip_modrm && !may_be_absolute(instruction) &&
	    (instruction->uses_gs || !is_near(as, instruction->target))) {
		base = emitter->location->spill =
			pick_scratch(emitter, instruction->rip_rex & 1 ? 0xff00 : 0x00ff);
		asm_store(as, IN_CONTEXT(spill), base);
		asm_constant(as, base, instruction->target);
	}
	if (instruction->uses_gs)
		lend_gs(emitter);
	if (instruction->rip_modrm) {
		copy_relocated(as, instruction, base);
	} else {
		__builtin_memcpy(as->at, instruction->bytes, sizeof(instruction->bytes));
		as->at += instruction->length;
	}
	if (instruction->uses_gs)
		reclaim_gs(emitter);
	if (base != NO_REG)
		asm_load(as, base, IN_CONTEXT(spill));
	emit_saves(emitter, true);
}

// The stack gets the program's own return address, in one store so that the return can forward from it.
static void push_return_address(struct emitter *emitter)
{
	const struct instruction *call = &emitter->planned->instruction;
	uint64_t address = call->pc + call->length;
	if (address <= INT32_MAX) {
		asm_u8(emitter->as, 0x68);
		asm_u32(emitter->as, (uint32_t)address);
		return;
	}
	store.cold.at += -(uintptr_t)store.cold.at % 8;
	asm_literal(emitter->as, "\xff\x35"); // push [rip + ...]
	asm_relative(emitter->as, store.cold.at);
	asm_u64(&store.cold, address);
}

static void load_target_from_memory(struct emitter *emitter)
{
	const struct instruction *instruction = &emitter->planned->instruction;
	const struct access *access = &instruction->accesses[0];
	struct asm_address address =
		asm_indexed(access->base, access->index, access->scale, (int32_t)access->offset);
	if (instruction->rip_modrm) {
		asm_constant(emitter->as, RAX, instruction->target);
		address = asm_at(RAX, 0);
	}
	address.segment = access->flags & CACHE_FS ? PREFIX_FS : access->flags & CACHE_GS ? PREFIX_GS : 0;
	address.is_32_bit = access->flags & CACHE_ADDRESS_32;
	if (instruction->uses_gs)
		lend_gs(emitter);
	asm_load(emitter->as, RAX, address);
	if (instruction->uses_gs)
		reclaim_gs(emitter);
}

static void emit_lookup(struct assembler *as)
{
	asm_constant(as, RCX, (uintptr_t)store.lookup / 8);
	asm_literal(as, "\x66\x89\xc1"); // mov cx, ax
	asm_memory(as, OP_UNARY, UNARY_JMP, asm_indexed(NO_REG, RCX, 3, 0));
}

static void emit_indirect(struct emitter *emitter)
{
	const struct instruction *instruction = &emitter->planned->instruction;
	struct assembler *as = emitter->as;
	emitter->location->spill = RAX;
	asm_store(as, IN_CONTEXT(spill), RAX);
	if (instruction->flow == FLOW_RETURN)
		asm_pop(as, RAX);
	else if (instruction->operand == NO_REG)
		load_target_from_memory(emitter);
	else if (instruction->operand != RAX)
		asm_move(as, RAX, instruction->operand);
	if (instruction->pops)
		asm_lea(as, RSP, asm_at(RSP, instruction->pops));
	if (instruction->flow == FLOW_INDIRECT_CALL)
		push_return_address(emitter);
	emit_saves(emitter, true);
	complete_record(emitter, false);
	return_cursor(emitter);
	asm_store(as, IN_CONTEXT(spill_2), RCX);
	if (!options.has_toggles && !(options.follows_data && instruction->flow == FLOW_RETURN)) {
		emit_lookup(as);
		return;
	}
	asm_load(as, RCX, IN_CONTEXT(minus_frame));
	emit_limit_test(as, RSP);
	asm_u8(as, 0xe3); // jrcxz
	uint8_t *distance = as->at++;
	emit_lookup(as);
	*distance = (uint8_t)(as->at - distance - 1);
	asm_jump(as, store.left_frame);
}

static struct link link_to(const struct emitter *emitter, uint64_t target)
{
	return (struct link){ .kind = LINK_JUMP,
			      .target = target,
			      .entry = target > emitter->trace->pc ? ENTER_FORWARD : ENTER_PLAINLY };
}

static void emit_conditional(struct emitter *emitter)
{
	const struct instruction *branch = &emitter->planned->instruction;
	struct assembler *as = emitter->as;
	bool follows = emitter->planned->follows_taken;
	unsigned leaves = branch->condition ^ follows;
	struct link link = link_to(emitter, follows ? branch->pc + branch->length : branch->target);
	complete_record(emitter, true);
	if (branch->flow == FLOW_BRANCH && emitter->plan->cursor == R11) {
		asm_align_field(as, 2);
		link.field = offset_of(asm_branch(as, leaves, store.cold.at));
		add_link(link, store.cold.at);
		return;
	}
	if (branch->flow == FLOW_LOOP) {
		copy_bytes(as, branch->bytes, branch->length - 1);
		asm_literal(as, "\x02\xeb"); // Taken, it hops over this short jump.
	} else {
		asm_u8(as, 0x70 | (leaves ^ 1));
	}
	uint8_t *stays = as->at++;
	return_cursor(emitter);
	jump_through(as, link);
	*stays = (uint8_t)(as->at - stays - 1);
}

static void emit_instruction(struct emitter *emitter)
{
	emit_saves(emitter, false);
	switch (emitter->planned->instruction.flow) {
	case FLOW_NEXT:
		emit_plain(emitter);
		break;
	case FLOW_REPEAT:
		emit_plain(emitter);
		if (options.counts_only)
			emit_repeat_count(emitter);
		break;
	case FLOW_CALL:
		push_return_address(emitter);
		break;
	case FLOW_BRANCH:
	case FLOW_LOOP:
		emit_conditional(emitter);
		break;
	case FLOW_INDIRECT_JUMP:
	case FLOW_INDIRECT_CALL:
	case FLOW_RETURN:
		emit_indirect(emitter);
		break;
	case FLOW_TRANSACTION:
		asm_constant(emitter->as, RAX, 0); // An abort for no stated reason, not worth a retry.
		break;
	default:
		break;
	}
}

static void emit_end(struct emitter *emitter)
{
	const struct instruction *last = &emitter->planned->instruction;
	if (last->flow == FLOW_INDIRECT_JUMP || last->flow == FLOW_INDIRECT_CALL || last->flow == FLOW_RETURN)
		return;
	complete_record(emitter, false);
	return_cursor(emitter);
	struct link service = { .kind = LINK_SERVICE,
				.target = emitter->plan->next_pc,
				.service = last->service,
				.operand = last->operand,
				.operand_is_32 = last->operand_is_32 };
	jump_through(emitter->as, last->service ? service : link_to(emitter, emitter->plan->next_pc));
}

static unsigned count_paths(const struct plan *plan)
{
	unsigned paths = 1;
	for (unsigned i = 0; i < plan->count; i++)
		paths += has_side_exit(&plan->instructions[i]);
	return paths;
}

uint32_t emit_trace(const struct plan *plan, uint16_t module)
{
	unsigned steps = plan->instructions[plan->count - 1].step_end;
	int32_t first_step = image_add_steps(steps), first_path = image_add_paths(count_paths(plan));
	if (first_step < 0 || first_path < 0)
		return 0;
	memcpy(&image->steps[first_step], plan->steps, steps * sizeof(plan->steps[0]));
	const uint8_t *poll_exit = emit_poll_exit(&store.hot, plan->instructions[0].instruction.pc);
	struct trace *trace = &store.traces[store.trace_count];
	*trace = (struct trace){
		.pc = plan->instructions[0].instruction.pc,
		.code = offset_of(store.hot.at),
		.first_location = store.location_count,
		.first_step = first_step,
		.first_path = first_path,
		.module = module,
		.count = plan->count,
		.cursor = plan->cursor,
	};
	struct emitter emitter = { .as = &store.hot, .plan = plan, .trace = trace, .next_path = first_path };
	emit_entry(&emitter, poll_exit);
	for (unsigned i = 0; i < plan->count; i++) {
		emitter.planned = &plan->instructions[i];
		emitter.location = &store.locations[store.location_count++];
		*emitter.location = (struct location){ .step_end = emitter.planned->step_end,
						       .slot_end = emitter.planned->slot_end,
						       .advanced = emitter.advanced,
						       .spill = NO_REG,
						       .spill_2 = NO_REG };
		if (options.counts_only)
			emit_count(&emitter, i);
		emit_instruction(&emitter);
		emitter.location->code_end = offset_of(store.hot.at) - trace->code;
	}
	emit_end(&emitter);
	return atomic_fetch_add(&store.trace_count, 1);
}
