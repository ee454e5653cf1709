// Rewrites each of the program's instructions so that it works from the code cache, and joins the parts.
#include "target/translator/emit.h"

#include "target/translator/emitter.h"

enum { NEAR_ENOUGH = INT32_MAX - 64 };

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
	*--store.constants = address;
	asm_literal(emitter->as, "\xff\x35"); // push [rip + ...]
	asm_relative(emitter->as, store.constants);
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
	asm_store(as, IN_CONTEXT(spill_2), RCX);
	if (options.counts_only)
		emit_indirect_count(emitter);
	return_cursor(as, emitter->plan->cursor);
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

static void emit_exit_jump(struct emitter *emitter, struct link link)
{
	asm_align_field(emitter->as, 1);
	link_exit(emitter, asm_jump(emitter->as, emitter->as->at), link);
	emit_waiting_exits(emitter);
}

static struct link side_exit(const struct planned *planned)
{
	const struct instruction *branch = &planned->instruction;
	return (struct link){ .kind = LINK_JUMP,
			      .target =
				      planned->follows_taken ? branch->pc + branch->length : branch->target };
}

// Returns the field of the jump that leaves the trace.
static uint8_t *emit_branch(struct assembler *as, const struct planned *planned)
{
	const struct instruction *branch = &planned->instruction;
	if (branch->flow == FLOW_BRANCH)
		return asm_branch(as, branch->condition ^ planned->follows_taken, as->at);
	copy_bytes(as, branch->bytes, branch->length - 1);
	asm_literal(as, "\x02\xeb"); // Taken, it hops over this short jump.
	uint8_t *stays = as->at++;
	asm_align_field(as, 1);
	uint8_t *field = asm_jump(as, as->at);
	*stays = (uint8_t)(as->at - stays - 1);
	return field;
}

// A branch that ends the trace most often closes a loop, so it takes no detour.
static void emit_conditional(struct emitter *emitter)
{
	unsigned position = emitter->planned - emitter->plan->instructions;
	if (position + 1 < emitter->plan->count) {
		emitter->detours[position] = emit_branch(emitter->as, emitter->planned);
		return;
	}
	complete_record(emitter, true);
	asm_align_field(emitter->as, 2);
	link_exit(emitter, emit_branch(emitter->as, emitter->planned), side_exit(emitter->planned));
}

static void emit_detour(struct emitter *emitter, unsigned position)
{
	emitter->planned = &emitter->plan->instructions[position];
	emitter->advanced = 0;
	asm_retarget(emitter->detours[position], emitter->as->at);
	if (options.counts_only)
		emit_detour_count(emitter);
	else
		complete_record(emitter, true);
	emit_exit_jump(emitter, side_exit(emitter->planned));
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
	if (is_indirect(last))
		return;
	complete_record(emitter, false);
	emit_exit_jump(emitter, (struct link){ .kind = last->service ? LINK_SERVICE : LINK_JUMP,
					       .target = emitter->plan->next_pc,
					       .service = last->service,
					       .operand = last->operand,
					       .operand_is_32 = last->operand_is_32 });
}

static unsigned count_paths(const struct plan *plan)
{
	unsigned paths = 1;
	for (unsigned i = 0; i < plan->count; i++)
		paths += is_conditional(&plan->instructions[i].instruction);
	return paths;
}

uint32_t emit_trace(const struct plan *plan, uint16_t module, unsigned depth)
{
	unsigned steps = plan->instructions[plan->count - 1].step_end;
	int32_t first_step = image_add_steps(steps), first_path = image_add_paths(count_paths(plan));
	if (first_step < 0 || first_path < 0)
		return 0;
	memcpy(&image->steps[first_step], plan->steps, steps * sizeof(plan->steps[0]));
	struct trace *trace = &store.traces[store.trace_count];
	*trace = (struct trace){
		.pc = plan->instructions[0].instruction.pc,
		.first_location = store.location_count,
		.first_step = first_step,
		.first_path = first_path,
		.module = module,
		.count = plan->count,
		.cursor = plan->cursor,
		.depth = depth,
	};
	uint8_t *detours[PLAN_MAX_INSTRUCTIONS];
	struct emitter emitter = {
		.as = &store.hot, .plan = plan, .trace = trace, .next_path = first_path, .detours = detours
	};
	emit_entry(&emitter);
	if (options.counts_only)
		start_counting(&emitter);
	for (unsigned i = 0; i < plan->count; i++) {
		emitter.planned = &plan->instructions[i];
		detours[i] = NULL;
		emitter.location = &store.locations[store.location_count++];
		*emitter.location = (struct location){ .step_end = emitter.planned->step_end,
						       .slot_end = emitter.planned->slot_end,
						       .spill = NO_REG,
						       .spill_2 = NO_REG };
		if (options.counts_only)
			emit_count(&emitter, i);
		emit_instruction(&emitter);
		emitter.location->code_end = offset_of(store.hot.at) - trace->code;
	}
	emit_end(&emitter);
	for (unsigned i = 0; i < plan->count; i++)
		if (detours[i])
			emit_detour(&emitter, i);
	return atomic_fetch_add(&store.trace_count, 1);
}
