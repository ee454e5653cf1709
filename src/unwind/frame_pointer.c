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
	struct code_map *map;
	const struct stack_copy *stack;
	struct registers *registers;
	struct image_code *code;
	struct address_range function;
	const struct frame_rule *rule;
};

static enum caller judge_caller(const struct search *search, uint64_t return_address)
{
	struct code_address place = code_map_locate(search->map, return_address);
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
		struct code_address place = code_map_locate(search->map, registers.value[DWARF_RIP]);
		if (!place.code)
			return place.is_mapped;
		if (place.code == search->code && place.address > search->function.start &&
		    place.address <= search->function.end)
			return false;
		const struct frame_rule *rule = &code_site(place.code, place.address - 1)->rule;
		if (rule->kind == RULE_NONE || rule->kind == RULE_OUTERMOST)
			return true;
		if (!unwind_by_rule(rule, search->stack, &registers))
			return false;
	}
	return true;
}

static bool try_at(const struct search *search, uint64_t frame, enum caller least)
{
	const struct stack_copy *stack = search->stack;
	struct registers caller = *search->registers;
	caller.value[DWARF_RBP] = frame;
	if (!(search->rule->kind == RULE_NONE ? unwind_by_frame_pointer(stack, &caller)
					      : unwind_by_rule(search->rule, stack, &caller)))
		return false;
	enum caller found = judge_caller(search, caller.value[DWARF_RIP]);
	if (found < least || (found != CALLER && !leads_on(search, caller)))
		return false;
	search->registers->value[DWARF_RBP] = frame;
	return true;
}

static bool needs_frame_pointer(const struct search *search, bool is_innermost)
{
	const struct frame_rule *rule = search->rule;
	struct registers caller = *search->registers;
	return rule->kind == RULE_OFFSETS       ? rule->cfa_register == DWARF_RBP
	       : rule->kind == RULE_EXPRESSIONS ? !unwind_by_rule(rule, search->stack, &caller)
						: rule->kind == RULE_NONE && !is_innermost;
}

void frame_pointer_recover(struct code_map *map, const struct stack_copy *stack, struct registers *registers,
			   struct code_address place, bool is_innermost)
{
	struct image_code *code = place.code;
	uint64_t address = place.address;
	struct search search = { map, stack, registers, code, .rule = &code_site(code, address)->rule };
	if (!needs_frame_pointer(&search, is_innermost))
		return;
	if (!frame_table_find(&code->extents, address, &search.function)) {
		const struct symbol *symbol = image_symbol_at(code->image, address);
		uint64_t start = symbol ? symbol->address : address;
		search.function = (struct address_range){ start, symbol ? start + symbol->size : start };
	}
	struct frame_layout layout = x86_frame_layout(code->image, search.function, address);
	uint64_t first = registers->value[DWARF_RSP] + layout.least_size;
	if (!layout.is_dynamic && try_at(&search, first, OTHER_CALLER)) // That one made a tail call.
		return;
	for (enum caller least = CALLER; least >= POSSIBLE_CALLER; least--)
		for (uint64_t frame = first;
		     frame < first + LARGEST_SEARCH && frame - stack->start < stack->size; frame += 8)
			if (try_at(&search, frame, least))
				return;
}
