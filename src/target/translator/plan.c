#include "target/translator/plan.h"

#include "target/translator/image.h"
#include "target/translator/sys.h"

enum {
	MAX_SLOTS = 200,   // One more instruction cannot take a record past 255.
	MAX_BRANCHES = 6,  // Code beyond them is less and less likely to run.
	MAX_UNROLLED = 40, // Instructions.
	NEVER_CURSOR = 1 << RAX | 1 << RCX | 1 << RSP,
};

// A register's value: slot + offset, or the constant `offset`.
struct value {
	uint64_t offset;
	uint8_t slot;
};

struct planner {
	struct plan *plan;
	const struct plan_request *request;
	struct value values[16];
	uint16_t known, used;
	unsigned steps, slots, branches;
	unsigned loop_length; // Instructions, once a branch has led back to the entry.
};

static uint8_t add_save(struct planner *planner, enum save_kind kind, unsigned reg)
{
	struct planned *planned = &planner->plan->instructions[planner->plan->count];
	uint8_t slot = planner->slots;
	planned->saves[planned->save_count++] = (struct save){ .kind = kind, .reg = reg, .slot = slot };
	planner->slots += kind == SAVE_ZMM ? 8 : kind == SAVE_YMM ? 4 : 1;
	return slot;
}

static struct value value_of(struct planner *planner, unsigned reg)
{
	if (reg == NO_REG)
		return (struct value){ 0 };
	if (!(planner->known & 1 << reg)) {
		planner->values[reg] = (struct value){ .slot = add_save(planner, SAVE_GENERAL, reg) };
		planner->known |= 1 << reg;
	}
	return planner->values[reg];
}

static void plan_access(struct planner *planner, const struct access *access, bool repeated)
{
	bool gathers = access->flags & (CACHE_INDICES_32 | CACHE_INDICES_64);
	struct value base = value_of(planner, access->base);
	struct value index = value_of(planner, gathers ? NO_REG : access->index);
	struct cache_step step = {
		.kind = access->kind,
		.flags = access->flags,
		.size = access->size,
		.base = base.slot,
		.index = index.slot,
		.scale = access->scale,
		.lanes = access->lanes,
		.offset = access->offset + base.offset + (index.offset << access->scale),
	};
	if (gathers)
		step.index = add_save(planner, access->flags & CACHE_MASK_BITS ? SAVE_ZMM : SAVE_YMM,
				      access->index);
	if (access->flags & CACHE_MASK_BITS)
		step.mask = add_save(planner, access->lanes > 16 ? SAVE_MASK_64 : SAVE_MASK_16, access->mask);
	else if (access->flags & CACHE_MASK_SIGNS)
		step.mask = add_save(planner, SAVE_YMM, access->mask);
	else if (repeated)
		step.mask = add_save(planner, SAVE_GENERAL_AFTER, access->base);
	planner->plan->steps[planner->steps++] = step;
}

static unsigned call_flags(const struct instruction *instruction)
{
	// Code that calls the next instruction only wants to know where it is.
	if (instruction->flow == FLOW_CALL)
		return instruction->target == instruction->pc + instruction->length ? 0 : CACHE_CALL;
	return instruction->flow == FLOW_INDIRECT_CALL ? CACHE_CALL
	       : instruction->flow == FLOW_RETURN      ? CACHE_RETURN
						       : 0;
}

static void plan_steps(struct planner *planner, const struct planned *planned)
{
	const struct cache_options *options = &planner->request->options;
	const struct instruction *instruction = &planned->instruction;
	struct cache_step fetch = { .kind = CACHE_FETCH,
				    .size = instruction->length,
				    .offset = instruction->pc };
	if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_LOOP) {
		fetch.flags = CACHE_CONDITIONAL | (planned->follows_taken ? CACHE_FOLLOWS_TAKEN : 0);
	} else if (instruction->flow == FLOW_INDIRECT_JUMP || instruction->flow == FLOW_INDIRECT_CALL) {
		fetch.flags = CACHE_INDIRECT;
		if (options->records_targets)
			fetch.base = add_save(planner, SAVE_TARGET, RAX);
	} else if (instruction->flow == FLOW_REPEAT) {
		fetch.flags = CACHE_REPEATED;
	}
	if (options->counts_only) {
		planner->plan->steps[planner->steps++] = fetch;
		return;
	}
	if (instruction->flow == FLOW_REPEAT) {
		fetch.base = add_save(planner, SAVE_GENERAL, RCX);
		fetch.index = add_save(planner, SAVE_GENERAL_AFTER, RCX);
	}
	if (options->follows_data || options->follows_callers)
		fetch.flags |= call_flags(instruction);
	if (options->follows_callers && !planner->steps)
		fetch.mask = value_of(planner, RSP).slot;
	planner->plan->steps[planner->steps++] = fetch;
	for (unsigned i = 0; i < instruction->access_count; i++)
		plan_access(planner, &instruction->accesses[i], instruction->flow == FLOW_REPEAT);
}

static void follow_registers(struct planner *planner, const struct instruction *instruction)
{
	unsigned to = instruction->effect.to, from = instruction->effect.from;
	bool follows = to != NO_REG && (from == NO_REG || planner->known & 1 << from);
	planner->known &= ~instruction->written;
	if (follows) {
		planner->values[to] = from == NO_REG ? (struct value){ 0 } : planner->values[from];
		planner->values[to].offset += instruction->effect.add;
		planner->known |= 1 << to;
	}
}

static bool may_join(const struct planner *planner, const struct instruction *instruction)
{
	if (instruction->uses_gs && !planner->request->allows_gs)
		return false;
	// A repeated instruction is a trace of its own, and one register must stay free for the cursor.
	return planner->plan->count == 0 ||
	       (instruction->flow != FLOW_REPEAT && planner->slots < MAX_SLOTS &&
		(uint16_t)(planner->used | instruction->used | NEVER_CURSOR) != 0xffff);
}

// Unrolling a short loop shares one record, and often its registers, among several rounds.
static bool unrolls(struct planner *planner, const struct instruction *instruction)
{
	if (instruction->flow != FLOW_BRANCH || instruction->target != planner->request->pc ||
	    planner->request->is_volatile)
		return false;
	if (!planner->loop_length)
		planner->loop_length = planner->plan->count + 1;
	return planner->plan->count + 1 + planner->loop_length <= MAX_UNROLLED;
}

static bool was_planned(const struct plan *plan, uint64_t pc)
{
	for (unsigned i = 0; i < plan->count; i++)
		if (plan->instructions[i].instruction.pc == pc)
			return true;
	return false;
}

// Sets next_pc, and tells whether the trace may go on there.
static bool goes_on(struct planner *planner, const struct planned *planned)
{
	const struct instruction *instruction = &planned->instruction;
	struct plan *plan = planner->plan;
	bool is_volatile = planner->request->is_volatile;
	plan->next_pc = instruction->pc + instruction->length;
	switch (instruction->flow) {
	case FLOW_NEXT: // Any store might change the next instruction, even a push.
		return !instruction->serializes && !(is_volatile && instruction->writes_memory);
	case FLOW_BRANCH:
	case FLOW_LOOP:
		if (planned->follows_taken) {
			plan->next_pc = instruction->target;
			planner->branches = 0;
			return true;
		}
		return instruction->target > instruction->pc && ++planner->branches < MAX_BRANCHES;
	case FLOW_JUMP:
	case FLOW_CALL:
	case FLOW_TRANSACTION:
		plan->next_pc = instruction->target;
		return !is_volatile && !planner->request->options.follows_callers &&
		       !was_planned(plan, instruction->target);
	default:
		return false;
	}
}

// A mapping may be longer than its file, so the next page is read only if the instruction reaches into it.
static bool decode_at(struct instruction *instruction, uint64_t pc, uint64_t end)
{
	return instruction_decode(instruction, pc, as_pointer(pc), page_ceiling(pc + 1) - pc) ||
	       instruction_decode(instruction, pc, as_pointer(pc), end - pc);
}

// Valgrind's mark is four rotations that leave rdi as it was, before xchg rbx, rbx.
static bool is_client_request(const struct instruction *instruction, uint64_t start)
{
	static const char mark[] = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33";
	uint64_t before = instruction->pc - (sizeof(mark) - 1);
	return starts_with((const char *)instruction->bytes, "\x48\x87\xdb") && before >= start &&
	       starts_with(as_pointer(before), mark);
}

static bool is_marked(const struct plan_request *request, uint64_t pc)
{
	return (request->options.has_toggles || request->options.follows_data) &&
	       image_find_mark(request->module, pc);
}

// Adds the instruction at next_pc if it can; false when the trace is complete.
static bool extend(struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct plan_request *request = planner->request;
	uint64_t pc = plan->next_pc;
	if (plan->count == request->most_instructions || pc < request->start || pc >= request->end ||
	    (plan->count && is_marked(request, pc)))
		return false;
	struct planned *planned = &plan->instructions[plan->count];
	struct instruction *instruction = &planned->instruction;
	if (!decode_at(instruction, pc, request->end) || !may_join(planner, instruction))
		return false;
	if (is_client_request(instruction, request->start)) {
		instruction->flow = FLOW_SERVICE;
		instruction->service = SERVICE_CLIENT_REQUEST;
	}
	planned->save_count = 0;
	planned->follows_taken = unrolls(planner, instruction);
	plan_steps(planner, planned);
	follow_registers(planner, instruction);
	planner->used |= instruction->used;
	planned->step_end = planner->steps;
	planned->slot_end = planner->slots;
	plan->count++;
	return goes_on(planner, planned);
}

bool plan_trace(struct plan *plan, const struct plan_request *request)
{
	struct planner planner = { .plan = plan, .request = request, .slots = 1 };
	plan->count = 0;
	plan->next_pc = request->pc;
	while (extend(&planner))
		;
	unsigned unused = (uint16_t) ~(planner.used | NEVER_CURSOR);
	plan->cursor = unused & 1 << R11               ? R11
		       : unused & 1 << request->cursor ? request->cursor
						       : 31 - __builtin_clz(unused);
	plan->spare = unused & ~(1U << plan->cursor | 1U << R11);
	plan->is_marked = is_marked(request, request->pc);
	plan->checks_itself = request->is_volatile;
	return plan->count > 0;
}
