#include "unwind/hotspot/frames.h"

#include "binary/x86_frame.h"

// HotSpot's conventions on x86-64: the interpreter's registers, and the words of its frame below rbp.
enum { RETURN_REGISTER = 0, METHOD_REGISTER = DWARF_RBX, SENDER_REGISTER = 13, BYTECODE_REGISTER = 13 };
enum { SENDER_SP = 1, CALLEE_SP = 2, METHOD = 3, BYTECODE = 8, FIXED_WORDS = 9 };
enum { LEAST_MOUNT_WORDS = 6 }; // of a ContinuationEntry

enum { WITNESSES = 2, MOST_ARGUMENT_WORDS = 256, MOST_STUB_WORDS = 512, MOST_LOCAL_WORDS = 1 << 16 };

// 0 beyond the copy.
static uint64_t stack_word(const struct walk *walk, uint64_t address)
{
	uint64_t word = 0;
	stack_read(&walk->sample->stack, address, &word);
	return word;
}

static uint64_t frame_word(const struct walk *walk, uint64_t frame, uint64_t slot)
{
	return stack_word(walk, frame - 8 * slot);
}

// Java 8's frames have one word less.
static uint64_t later_slot(const struct java_frames *frames, uint64_t slot)
{
	return slot - (frames->sites.code.vm->version == 8);
}

static bool is_just_above(uint64_t address, uint64_t base, uint64_t words)
{
	return address - base <= 8 * words && address % 8 == 0;
}

static bool is_return_address(struct java_frames *frames, uint64_t address)
{
	return code_cache_holds(&frames->sites.code, address) && java_site_at(&frames->sites, address, true);
}

static void push_functions(struct walk *walk, const struct java_site *site)
{
	for (size_t i = 0; i < site->depth; i++)
		walk_push(walk, (struct stack_frame){ .function = site->functions[i],
						      .is_inlined = i + 1 < site->depth,
						      .role = site->kind == SITE_COMPILED ? ROLE_PROGRAM
											  : ROLE_SYSTEM });
}

static bool is_leaf(const struct walk *walk)
{
	return walk->innermost && !walk->sample->in_kernel;
}

static void push_method(struct java_frames *frames, struct walk *walk, const struct java_method *method,
			uint32_t bytecode_index)
{
	walk_push(walk, (struct stack_frame){ .function = method->function });
	if (is_leaf(walk))
		walk->stack.leaf = java_method_line(&frames->sites.methods, method, bytecode_index);
}

static enum step go_on(struct java_frames *frames, struct walk *walk, struct registers caller, bool is_sure)
{
	if (caller.value[DWARF_RSP] < walk->registers.value[DWARF_RSP])
		return LOST;
	if (!is_sure && !frames->doubt)
		frames->sure_depth = walk->stack.depth;
	frames->doubt = is_sure ? frames->doubt - (frames->doubt > 0) : WITNESSES;
	walk->registers = caller;
	walk->after_call = true;
	return GOING;
}

// Some intrinsics align the stack and use rbp for data, or return through a table.
static enum step search_call(struct java_frames *frames, struct walk *walk, uint64_t entry)
{
	struct registers caller = walk->registers;
	for (uint64_t *rsp = &caller.value[DWARF_RSP], end = *rsp + 8ULL * MOST_STUB_WORDS; *rsp < end;) {
		uint64_t rip = caller.value[DWARF_RIP] = stack_word(walk, *rsp);
		caller.value[DWARF_RBP] = stack_word(walk, *rsp - 8);
		*rsp += 8;
		if (code_cache_holds(&frames->sites.code, rip) &&
		    x86_calls(frames->sites.code.vm->memory, rip, entry))
			return go_on(frames, walk, caller, false);
	}
	return LOST;
}

static enum step step_by_rules(struct java_frames *frames, struct walk *walk, struct java_site site)
{
	for (size_t i = 0; i < COUNT_OF(site.rules); i++) {
		struct registers caller = walk->registers;
		if (!unwind_by_rule(&site.rules[i], &walk->sample->stack, &caller))
			continue;
		uint64_t rip = caller.value[DWARF_RIP];
		// The JVM's own code calls stubs too.
		if (is_return_address(frames, rip) ||
		    (site.kind == SITE_STUB && code_map_locate(walk->map, rip).code))
			return go_on(frames, walk, caller, site.is_sure);
	}
	return site.entry ? search_call(frames, walk, site.entry) : LOST;
}

// NULL unless the words there are an interpreted frame's.
static const struct java_method *method_of_frame(struct java_frames *frames, const struct walk *walk,
						 uint64_t frame)
{
	if (frame < walk->registers.value[DWARF_RSP] + 8 * later_slot(frames, FIXED_WORDS) ||
	    !is_just_above(frame_word(walk, frame, SENDER_SP), frame, MOST_LOCAL_WORDS))
		return NULL;
	const struct java_method *method =
		java_method_at(&frames->sites.methods, frame_word(walk, frame, METHOD));
	uint64_t bytecode = frame_word(walk, frame, later_slot(frames, BYTECODE));
	return method && (!method->code_size || bytecode - method->bytecodes < method->code_size) ? method
												  : NULL;
}

static struct registers caller_of_frame(const struct walk *walk, uint64_t frame, uint64_t sender_sp)
{
	struct registers caller = walk->registers;
	caller.value[DWARF_RIP] = stack_word(walk, frame + 8);
	caller.value[DWARF_RBP] = stack_word(walk, frame);
	caller.value[DWARF_RSP] = sender_sp;
	return caller;
}

// Compiled code may leave rbp alone, so the frame there can be one far above. A frame that has called Java
// says so, and is the present one only in the parts of the interpreter that make and end calls.
static enum step step_from_frame(struct java_frames *frames, struct walk *walk, enum site_kind kind,
				 uint64_t frame)
{
	bool is_present = kind == SITE_CALL || !frame_word(walk, frame, CALLEE_SP);
	const struct java_method *method = is_present ? method_of_frame(frames, walk, frame) : NULL;
	if (!method)
		return DECLINED;
	uint64_t index = walk->registers.value[BYTECODE_REGISTER] - method->bytecodes;
	if (index >= method->code_size)
		index = frame_word(walk, frame, later_slot(frames, BYTECODE)) - method->bytecodes;
	push_method(frames, walk, method, index);
	return go_on(frames, walk, caller_of_frame(walk, frame, frame_word(walk, frame, SENDER_SP)), true);
}

// A sleeping thread's rbp may be unknown. A native method's frame lies just above its arguments.
static enum step search_frame(struct java_frames *frames, struct walk *walk)
{
	for (uint64_t words = 0; words < MOST_ARGUMENT_WORDS; words++) {
		uint64_t frame = walk->registers.value[DWARF_RSP] + 8 * words;
		const struct java_method *method = method_of_frame(frames, walk, frame);
		if (method)
			return method->code_size ? DECLINED
						 : step_from_frame(frames, walk, SITE_ENTRY, frame);
	}
	return DECLINED;
}

// Between two frames the return address is on top of the stack, or in a register while the top moves.
static enum step step_between(struct java_frames *frames, struct walk *walk, int holder, uint64_t sender_sp)
{
	uint64_t rsp = walk->registers.value[DWARF_RSP];
	uint64_t candidates[] = { stack_word(walk, rsp), walk->after_call ? 0 : walk->registers.value[holder],
				  stack_word(walk, rsp + 8) };
	for (size_t i = 0; i < COUNT_OF(candidates); i++)
		if (is_return_address(frames, candidates[i])) {
			struct registers caller = walk->registers;
			caller.value[DWARF_RIP] = candidates[i];
			caller.value[DWARF_RSP] = sender_sp;
			return go_on(frames, walk, caller, false);
		}
	return LOST;
}

static enum step step_from_entry(struct java_frames *frames, struct walk *walk, int64_t interpreter)
{
	const uint64_t *value = walk->registers.value;
	const struct java_method *method =
		walk->after_call ? NULL : java_method_at(&frames->sites.methods, value[METHOD_REGISTER]);
	if (method)
		push_method(frames, walk, method, 0);
	else
		walk_push(walk, (struct stack_frame){ .function = interpreter });
	uint64_t rsp = value[DWARF_RSP], rbp = value[DWARF_RBP], sender_sp = value[SENDER_REGISTER];
	if (is_just_above(rbp, rsp, later_slot(frames, FIXED_WORDS) - 1))
		return go_on(
			frames, walk,
			caller_of_frame(walk, rbp, rbp == rsp ? sender_sp : frame_word(walk, rbp, SENDER_SP)),
			false);
	// An intrinsic may use the register. The interpreter, which calls those, needs no rsp.
	return step_between(frames, walk, RETURN_REGISTER,
			    is_just_above(sender_sp, rsp, MOST_LOCAL_WORDS) ? sender_sp : rsp);
}

static enum step step_from_interpreter(struct java_frames *frames, struct walk *walk, enum site_kind kind,
				       int64_t interpreter)
{
	const uint64_t *value = walk->registers.value;
	enum step outcome = step_from_frame(frames, walk, kind, value[DWARF_RBP]);
	if (outcome == DECLINED && kind == SITE_ENTRY && walk->after_call)
		outcome = search_frame(frames, walk);
	if (outcome != DECLINED)
		return outcome;
	if (kind == SITE_ENTRY)
		return step_from_entry(frames, walk, interpreter);
	if (walk->after_call)
		return LOST;
	walk_push(walk, (struct stack_frame){ .function = interpreter });
	// On the way out, the method's register holds the caller's rsp, and the bytecode's where to return.
	return kind == SITE_EXIT && is_just_above(value[METHOD_REGISTER], value[DWARF_RSP], MOST_LOCAL_WORDS)
		       ? step_between(frames, walk, BYTECODE_REGISTER, value[METHOD_REGISTER])
		       : LOST;
}

// An adapter notes the caller's rsp before it makes room for the arguments.
static enum step step_from_adapter(struct java_frames *frames, struct walk *walk)
{
	uint64_t rsp = walk->registers.value[DWARF_RSP], noted = walk->registers.value[SENDER_REGISTER];
	return step_between(frames, walk, RETURN_REGISTER,
			    is_just_above(noted, rsp, MOST_ARGUMENT_WORDS / 16) ? noted : rsp + 8);
}

// Above the oldest frame's arguments lies the frame that mounted the virtual thread, which holds no code
// address but its own return address.
static enum step step_to_carrier(struct java_frames *frames, struct walk *walk)
{
	uint64_t first = (walk->registers.value[DWARF_RSP] + 8ULL * LEAST_MOUNT_WORDS) & -16ULL;
	for (uint64_t frame = first; is_just_above(frame, first, MOST_ARGUMENT_WORDS); frame += 16)
		if (is_return_address(frames, stack_word(walk, frame + 8)))
			return go_on(frames, walk, caller_of_frame(walk, frame, frame + 16), false);
	return LOST;
}

enum step java_frames_step(struct java_frames *frames, struct walk *walk)
{
	const uint64_t *value = walk->registers.value;
	vm_moment_set(&frames->moment, frames->sites.code.vm, walk->sample->time,
		      follower_time(walk->follower));
	const struct java_site *site = java_site_at(&frames->sites, value[DWARF_RIP], walk->after_call);
	if (site && site->kind == SITE_DEOPTIMISED)
		site = java_site_at(&frames->sites, stack_word(walk, value[DWARF_RSP] + site->original_pc_at),
				    true);
	if (!site)
		return LOST;
	if (site->kind >= SITE_ENTRY)
		return step_from_interpreter(frames, walk, site->kind, site->functions[0]);
	push_functions(walk, site);
	if (is_leaf(walk))
		walk->stack.leaf = site->line;
	return site->kind == SITE_ADAPTER   ? step_from_adapter(frames, walk)
	       : site->kind == SITE_BARRIER ? step_to_carrier(frames, walk)
					    : step_by_rules(frames, walk, *site);
}

void java_frames_finish(struct java_frames *frames, struct walk *walk)
{
	if (frames->doubt && walk->stack.truncated && frames->sure_depth < walk->stack.depth)
		walk->stack.depth = frames->sure_depth;
	frames->doubt = 0;
}
