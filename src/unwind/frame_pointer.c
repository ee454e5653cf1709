// The prologue tells how far above rsp the frame starts. That is only a lower bound if the function has since
// pushed arguments or called alloca. Then the stack is searched for a return address that can be this
// frame's, among those that earlier calls have left there.
#include "unwind/frame_pointer.h"

#include "binary/x86_prologue.h"

enum {
	LARGEST_SEARCH = 1 << 16, // bytes
	TRIAL_FRAMES = 8,
};

enum caller { NO_CALLER, OTHER_CALLER, POSSIBLE_CALLER, CALLER };

struct search {
	struct walk *walk;
	struct image_code *code;
	struct address_range function;
	const struct frame_rule *rule;
};

static enum caller judge_caller(const struct search *search, uint64_t return_address)
{
	struct code_address place = code_map_locate(search->walk->map, return_address);
	if (!place.code)
		return place.is_mapped ? POSSIBLE_CALLER : NO_CALLER;
	uint64_t target;
	if (!code_follows_call(place.code, place.address, &target))
		return NO_CALLER;
	if (!target || place.code != search->code) // It may have gone through the linkage table.
		return POSSIBLE_CALLER;
	return target == search->function.start ? CALLER : OTHER_CALLER;
}

// A frame that is left over leads nowhere, or back into this function.
static bool leads_on(const struct search *search, struct registers registers)
{
	for (int i = 0; i < TRIAL_FRAMES; i++) {
		struct code_address place = code_map_locate(search->walk->map, registers.value[DWARF_RIP]);
		if (!place.code)
			return place.is_mapped;
		if (place.code == search->code && place.address > search->function.start &&
		    place.address <= search->function.end)
			return false;
		const struct frame_rule *rule = &code_site(place.code, place.address - 1)->rule;
		if (rule->kind == RULE_NONE || rule->kind == RULE_OUTERMOST)
			return true;
		if (!unwind_by_rule(rule, &search->walk->sample->stack, &registers))
			return false;
	}
	return true;
}

static bool try_at(const struct search *search, uint64_t frame, enum caller least)
{
	const struct stack_copy *stack = &search->walk->sample->stack;
	struct registers caller = search->walk->registers;
	caller.value[DWARF_RBP] = frame;
	if (!(search->rule->kind == RULE_NONE ? unwind_by_frame_pointer(stack, &caller)
					      : unwind_by_rule(search->rule, stack, &caller)))
		return false;
	enum caller found = judge_caller(search, caller.value[DWARF_RIP]);
	if (found < least || (found != CALLER && !leads_on(search, caller)))
		return false;
	search->walk->registers.value[DWARF_RBP] = frame;
	return true;
}

static bool needs_frame_pointer(const struct walk *walk, const struct frame_rule *rule)
{
	struct registers caller = walk->registers;
	return rule->kind == RULE_OFFSETS       ? rule->cfa_register == DWARF_RBP
	       : rule->kind == RULE_EXPRESSIONS ? !unwind_by_rule(rule, &walk->sample->stack, &caller)
						: rule->kind == RULE_NONE && !walk->innermost;
}

void frame_pointer_recover(struct walk *walk, struct image_code *code, uint64_t address)
{
	struct search search = { walk, code, .rule = &code_site(code, address)->rule };
	if (!needs_frame_pointer(walk, search.rule))
		return;
	if (!frame_table_find(&code->extents, address, &search.function)) {
		const struct symbol *symbol = image_symbol_at(code->image, address);
		uint64_t start = symbol ? symbol->address : address;
		search.function = (struct address_range){ start, symbol ? start + symbol->size : start };
	}
	struct frame_layout layout = x86_frame_layout(code->image, search.function, address);
	const struct stack_copy *stack = &walk->sample->stack;
	uint64_t first = walk->registers.value[DWARF_RSP] + layout.least_size;
	if (!layout.is_dynamic && try_at(&search, first, OTHER_CALLER)) // That one made a tail call.
		return;
	for (enum caller least = CALLER; least >= POSSIBLE_CALLER; least--)
		for (uint64_t frame = first;
		     frame < first + LARGEST_SEARCH && frame - stack->start < stack->size; frame += 8)
			if (try_at(&search, frame, least))
				return;
}
