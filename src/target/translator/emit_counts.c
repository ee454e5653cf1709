// The code that counts the runs of paths, when only instructions are wanted.
#include "target/translator/emitter.h"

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

void emit_count(struct emitter *emitter, unsigned position)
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
void emit_repeat_count(struct emitter *emitter)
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
