// The code that counts the runs of paths, when only instructions are wanted.
#include "target/translator/emitter.h"

static struct asm_address counter_of(const struct emitter *emitter, uint32_t path)
{
	return asm_at(emitter->plan->cursor, (int32_t)(path * sizeof(uint64_t)));
}

// The place is after the last side exit, and if possible where the flags are about to be set anew.
void start_counting(struct emitter *emitter)
{
	const struct planned *instructions = emitter->plan->instructions;
	unsigned at = emitter->plan->count - 1;
	add_path(emitter, &instructions[at], false);
	if (is_indirect(&instructions[at].instruction)) {
		emitter->counts_at = emitter->plan->count;
		return;
	}
	while (at > 0 && !instructions[at].instruction.sets_flags_anew &&
	       !is_conditional(&instructions[at - 1].instruction))
		at--;
	emitter->counts_at = at;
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

static void count_through(struct assembler *as, struct asm_address counter, unsigned scratch)
{
	asm_load(as, scratch, counter);
	asm_lea(as, scratch, asm_at(scratch, 1));
	asm_store(as, counter, scratch);
}

static void count_path(struct emitter *emitter, uint32_t path, bool may_change_flags)
{
	struct assembler *as = emitter->as;
	if (may_change_flags) {
		asm_memory(as, OP_UNARY | OP_WIDE, UNARY_INC, counter_of(emitter, path));
		return;
	}
	unsigned scratch = next_spare_register(emitter);
	asm_store(as, IN_CONTEXT(spill), scratch);
	count_through(as, counter_of(emitter, path), scratch);
	asm_load(as, scratch, IN_CONTEXT(spill));
}

void emit_count(struct emitter *emitter, unsigned position)
{
	const struct instruction *instruction = &emitter->planned->instruction;
	if (instruction->flow == FLOW_REPEAT) {
		asm_store(emitter->as, IN_CONTEXT(repeats), RCX);
		return;
	}
	emitter->location->is_counted = position >= emitter->counts_at;
	if (position == emitter->counts_at)
		count_path(emitter, emitter->trace->first_path, instruction->sets_flags_anew);
}

void emit_indirect_count(struct emitter *emitter)
{
	count_through(emitter->as, counter_of(emitter, emitter->trace->first_path), RCX);
}

static bool compares_registers(const struct instruction *instruction)
{
	return instruction->sets_flags_anew && !instruction->written;
}

// Such a comparison just before the branch can be made again, which brings the flags back. But `loop`
// has changed rcx by then.
void emit_detour_count(struct emitter *emitter)
{
	const struct planned *branch = emitter->planned;
	bool compares = branch->instruction.flow == FLOW_BRANCH && branch > emitter->plan->instructions &&
			compares_registers(&branch[-1].instruction);
	count_path(emitter, add_path(emitter, branch, true), compares);
	for (unsigned i = 0; compares && i < branch[-1].instruction.length; i++)
		asm_u8(emitter->as, branch[-1].instruction.bytes[i]);
}

// Each element counts, and so does the round that finds rcx to be zero.
void emit_repeat_count(struct emitter *emitter)
{
	struct assembler *as = emitter->as;
	unsigned width = emitter->planned->instruction.accesses[0].flags & CACHE_ADDRESS_32 ? 0 : OP_WIDE;
	save_flags(as);
	asm_store(as, IN_CONTEXT(spill_2), RCX);
	asm_memory(as, OP_SUB_FROM | width, RCX, IN_CONTEXT(repeats));
	asm_arith(as, ARITH_CMP, width, RCX, 1);
	asm_memory(as, OP_LOAD | width, RCX, IN_CONTEXT(repeats));
	asm_memory(as, OP_ADC_TO | OP_WIDE, RCX, counter_of(emitter, emitter->trace->first_path));
	asm_load(as, RCX, IN_CONTEXT(spill_2));
	restore_flags(as);
}
