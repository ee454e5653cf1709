#include "unwind/walk.h"

#include <sys/param.h>

#include "base/invariant.h"
#include "binary/routines.h"
#include "binary/x86_frame.h"
#include "follow/locate.h"
#include "unwind/frame_pointer.h"
#include "unwind/mpi_frames.h"

enum { MOST_STEPS = 4 * MOST_FRAMES }; // not every step leaves a frame

// Room is left for [truncated].
static bool is_full(const struct walk *walk)
{
	return walk->stack.depth >= MOST_FRAMES - 1;
}

void walk_push(struct walk *walk, struct stack_frame frame)
{
	if (!is_full(walk))
		walk->stack.frames[walk->stack.depth++] = frame;
}

static void push_pseudo(struct walk *walk, enum pseudo which, enum role role)
{
	INVARIANT(walk->stack.depth < MOST_FRAMES);
	walk->stack.frames[walk->stack.depth++] =
		(struct stack_frame){ .function = codebook_pseudo(&walk->map->unwinder->book, which),
				      .role = role };
}

// An OpenMP region that its own function started through the runtime is one frame of that function.
static void push_site(struct walk *walk, struct sampled_site *site)
{
	struct call_stack *stack = &walk->stack;
	size_t below = stack->depth;
	while (below && (stack->frames[below - 1].role == ROLE_RUNTIME ||
			 stack->frames[below - 1].role == ROLE_WAITING))
		below--;
	if (below && below < stack->depth && stack->frames[below - 1].is_piece &&
	    stack->frames[below - 1].function == site->function)
		stack->depth = below;
	else
		walk_push(walk, (struct stack_frame){ .function = site->function,
						      .module = site->module,
						      .symbol = site->symbol,
						      .site = site,
						      .is_piece = site->is_piece,
						      .role = site->role });
}

static struct code_place locate(const struct walk *walk, uint64_t address)
{
	struct process_moment moment = { walk->sample->pid, walk->sample->time, walk->map->inherited_space };
	return follower_locate(walk->follower, moment, address);
}

// Whether the instruction before `address` is a call that can have led to the present code.
static bool returns_from_here(struct walk *walk, uint64_t address)
{
	enum { LONGEST_FUNCTION = 1 << 16 };
	address = locate(walk, address).address;
	struct code_address place = code_map_locate(walk->map, address);
	uint64_t target, bias = address - place.address;
	return place.code && code_follows_call(place.code, place.address, &target) &&
	       (!target || walk->registers.value[DWARF_RIP] - bias - target < LONGEST_FUNCTION);
}

// Whether the rule leads past the copy of the stack, but not past the longest that can be had.
static bool note_reach(struct walk *walk, const struct frame_rule *rule)
{
	const struct stack_copy *copy = &walk->sample->stack;
	uint64_t reach = walk->registers.value[rule->cfa_register] + rule->cfa_offset - copy->start;
	if (rule->kind == RULE_OFFSETS && reach > copy->size && reach <= STOPPED_STACK_SIZE)
		walk->stack.reach = reach;
	return walk->stack.reach;
}

// The function, or in a stripped file all of the segment.
static struct bare_code code_around(struct image *image, uint64_t address)
{
	struct address_range extent = { 0 };
	bool is_named = image_routine_at(image, address, &extent);
	vec_each (segment, &image->segments)
		if (!is_named && address - segment->address < segment->file_size)
			extent = (struct address_range){ segment->address,
							 segment->address + segment->file_size };
	return (struct bare_code){ .start = extent.start,
				   .end = extent.end,
				   .bytes = image_bytes_at(image, extent.start, extent.end - extent.start),
				   .holds_others = !is_named };
}

// A function without tables, such as a BLAS or OpenCL kernel, shows its frame on its way out.
static enum step trace_caller(struct walk *walk, struct image *image, uint64_t address)
{
	struct bare_code code = code_around(image, address - walk->after_call);
	code.is_after_call = walk->after_call;
	struct frame_rule rule = code.bytes ? x86_frame_rule(&code, address) : (struct frame_rule){ 0 };
	struct registers caller = walk->registers;
	if (!unwind_by_rule(&rule, &walk->sample->stack, &caller))
		return note_reach(walk, &rule) ? LOST : DECLINED;
	struct code_address place = code_map_locate(walk->map, locate(walk, caller.value[DWARF_RIP]).address);
	uint64_t target;
	if (!place.code || !code_follows_call(place.code, place.address, &target))
		return DECLINED;
	walk->registers = caller;
	walk->after_call = true;
	return GOING;
}

// Other code without tables either keeps a frame pointer, or is a leaf that leaves the stack alone.
static enum step guess_caller(struct walk *walk)
{
	static const struct frame_rule frameless = {
		.kind = RULE_OFFSETS, .cfa_register = DWARF_RSP, .cfa_offset = 8, .saved_at = { -8 }
	};
	const struct stack_copy *copy = &walk->sample->stack;
	uint64_t top;
	bool is_frameless = !walk->after_call && stack_read(copy, walk->registers.value[DWARF_RSP], &top) &&
			    returns_from_here(walk, top);
	walk->after_call = true;
	bool found = is_frameless ? unwind_by_rule(&frameless, copy, &walk->registers)
				  : unwind_by_frame_pointer(copy, &walk->registers);
	return found && walk->registers.value[DWARF_RIP] ? GOING : LOST;
}

static enum step step_from_site(struct walk *walk, struct image_code *code, uint64_t address)
{
	struct sampled_site *site = code_site(code, address - walk->after_call);
	if (site->role != ROLE_TARE)
		push_site(walk, site);
	else if (walk->innermost)
		walk->stack.is_overhead = true;
	if (walk->innermost && !walk->sample->in_kernel)
		walk->stack.leaf = site;
	if (site->rule.kind == RULE_OUTERMOST)
		return COMPLETE;
	if (walk->sample->is_held && !walk->registers.value[DWARF_RBP])
		frame_pointer_recover(walk->map, &walk->sample->stack, &walk->registers,
				      (struct code_address){ true, code, address - walk->after_call },
				      walk->innermost);
	if (site->rule.kind == RULE_NONE) {
		enum step traced = trace_caller(walk, code->image, address);
		return traced == DECLINED ? guess_caller(walk) : traced;
	}
	if (!unwind_by_rule(&site->rule, &walk->sample->stack, &walk->registers)) {
		note_reach(walk, &site->rule);
		return LOST;
	}
	walk->after_call = !site->rule.is_signal_frame;
	return walk->registers.value[DWARF_RIP] ? GOING : COMPLETE;
}

enum step walk_step_natively(struct walk *walk, struct code_address place)
{
	if (place.code)
		return step_from_site(walk, place.code, place.address);
	uint64_t address = walk->registers.value[DWARF_RIP] - walk->after_call;
	int64_t function = code_map_jit_function(walk->map, address);
	const struct span *line = walk->stack.depth ? NULL : spans_find(&walk->map->jit.lines, address);
	if (function && line && line->owner)
		walk->stack.leaf =
			codebook_source_line(&walk->map->unwinder->book, function,
					     ((const struct jit_name *)line->owner)->text, (int)line->origin);
	walk_push(walk, (struct stack_frame){ .function = function, .jit_address = address });
	return guess_caller(walk);
}

static enum step step_from_program(struct walk *walk)
{
	struct code_address place = code_map_locate(walk->map, walk->registers.value[DWARF_RIP]);
	if (!place.is_mapped)
		return LOST;
	// By index, since a step can meet another language.
	for (size_t i = 0; i < walk->map->languages.count; i++) {
		struct spoken_language spoken = walk->map->languages.items[i];
		enum step outcome = spoken.language->step(spoken.state, walk, place);
		if (outcome != DECLINED)
			return outcome;
	}
	return walk_step_natively(walk, place);
}

static enum step take_step(struct walk *walk)
{
	uint64_t *rip = &walk->registers.value[DWARF_RIP];
	struct code_place place = locate(walk, *rip);
	if (place.kind == CODE_PROGRAM)
		return step_from_program(walk);
	if (walk->innermost && place.kind != CODE_RELOCATED) {
		walk->stack.is_overhead = true;
		return COMPLETE;
	}
	if (place.kind == CODE_AGENT)
		return step_from_site(walk, codebook_own_image(&walk->map->unwinder->book, place.image),
				      place.address);
	*rip = place.address;
	walk->after_call &= place.kind == CODE_RELOCATED;
	return step_from_program(walk);
}

// Whether nothing but the runtime and the system ran since a function that waits was entered. A stripped
// runtime's polling loop has no name to tell it by, but shows itself by what it calls at other times.
static bool is_spinning(const struct call_stack *stack, struct map *pollers)
{
	const struct stack_frame *frame = stack->frames, *end = frame + stack->depth;
	while (frame < end && frame->role == ROLE_SYSTEM)
		frame++;
	if (frame < end && frame->role == ROLE_RUNTIME && map_find(pollers, frame->function))
		return true;
	while (frame < end && (frame->role == ROLE_SYSTEM || frame->role == ROLE_RUNTIME))
		frame++;
	if (frame == end || frame->role != ROLE_WAITING)
		return false;
	if (frame + 1 < end && frame[1].role == ROLE_RUNTIME)
		map_insert(pollers, frame[1].function);
	return true;
}

struct call_stack walk_sample(struct follower *follower, struct code_map *map, const struct sample *sample,
			      struct stack_frame room[static MOST_FRAMES])
{
	struct walk walk = { follower, map, sample, sample->registers, .innermost = true, .stack = { room } };
	if (sample->in_kernel)
		push_pseudo(&walk, PSEUDO_KERNEL, ROLE_SYSTEM);
	enum step outcome = sample->has_registers ? GOING : LOST;
	for (int steps = 0; outcome == GOING && !walk.stack.is_overhead; steps++) {
		outcome = steps < MOST_STEPS ? take_step(&walk) : LOST;
		walk.innermost = false;
		if (is_full(&walk))
			outcome = LOST;
	}
	// In the middle of an exec or an exit there is no user stack to be cut short.
	bool only_kernel = sample->in_kernel && walk.stack.depth == 1;
	walk.stack.truncated = outcome != COMPLETE && !only_kernel;
	vec_each (spoken, &map->languages)
		if (spoken->language->finish)
			spoken->language->finish(spoken->state, &walk);
	if (!walk.stack.truncated)
		walk.stack.reach =
			MIN(walk.registers.value[DWARF_RSP] - sample->stack.start, sample->stack.size);
	walk.stack.is_deep |= (walk.stack.reach
				       ?: walk.stack.truncated ? sample->stack.size
							       : 0) >= SHALLOW_STACK_SIZE;
	if (!walk.stack.depth)
		push_pseudo(&walk, PSEUDO_UNKNOWN, ROLE_PROGRAM);
	walk.stack.spinning = is_spinning(&walk.stack, &map->unwinder->book.pollers);
	fold_mpi_frames(&walk.stack);
	if (walk.stack.truncated)
		push_pseudo(&walk, PSEUDO_TRUNCATED, ROLE_PROGRAM);
	INVARIANT(walk.stack.depth > 0 || walk.stack.is_overhead);
	return walk.stack;
}
