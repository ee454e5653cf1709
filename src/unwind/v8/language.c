// JavaScript on Node.js, read from outside: it needs no flag, and no file is written.
//
// All of V8's own code keeps a frame pointer. Its interpreter, stubs and inline caches count for the function
// that they work for.
#include "unwind/language.h"

#include <fcntl.h>

#include "unwind/v8/functions.h"
#include "unwind/walk.h"

#define ADDRESSES_LAST_S 2.0

enum { SMALLEST_V8 = 16 << 20 };

struct v8 {
	struct image *image;
	struct v8_functions functions;
	double forgot_at;
};

static void *open_v8(struct code_map *map, struct module *module, uint64_t bias)
{
	struct v8_layout layout = { 0 };
	if (module->image->size < SMALLEST_V8 ||
	    !image_section_holds(module->image, ".dynstr", "v8dbg_off_fp_function") ||
	    !v8_read_layout(module->image, &layout))
		return NULL;
	struct v8 *v8 = ecalloc(1, sizeof(*v8));
	*v8 = (struct v8){ module->image,
			   { { layout, proc_open_memory(map->pid, O_RDONLY) }, &map->unwinder->book } };
	return v8;
}

static uint64_t slot(const struct walk *walk, uint64_t address)
{
	uint64_t word = 0;
	stack_read(&walk->sample->stack, address, &word);
	return word;
}

static enum step leave_frame(struct walk *walk, uint32_t frameless)
{
	const struct frame_rule rule = { .kind = RULE_OFFSETS,
					 .cfa_register = DWARF_RSP,
					 .cfa_offset = (int32_t)frameless,
					 .saved_at = { -8 } };
	walk->after_call = true;
	bool has_caller = frameless ? unwind_by_rule(&rule, &walk->sample->stack, &walk->registers)
				    : unwind_by_frame_pointer(&walk->sample->stack, &walk->registers);
	return has_caller ? GOING : LOST;
}

static enum step step(void *state, struct walk *walk, struct code_address place)
{
	struct v8 *v8 = state;
	bool is_in_v8 = place.code && place.code->image == v8->image;
	const struct sampled_site *builtin =
		is_in_v8 ? code_site(place.code, place.address - walk->after_call) : NULL;
	// The builtins are the only code in V8's file that has no unwind tables.
	if (place.code && (!builtin || builtin->rule.kind != RULE_NONE))
		return DECLINED;
	if (walk->sample->time > v8->forgot_at + ADDRESSES_LAST_S) {
		v8_forget_addresses(&v8->functions);
		v8->forgot_at = walk->sample->time;
	}
	uint64_t address = walk->registers.value[DWARF_RIP], frame = walk->registers.value[DWARF_RBP];
	struct optimised_place code =
		place.code ? (struct optimised_place){ 0 } : v8_optimised_at(&v8->functions, address);
	const struct v8_layout *layout = &v8->functions.heap.layout;
	// Any other frame has a number for its kind where a function's has its context.
	bool is_function = v8_is_pointer(slot(walk, frame + layout->frame_marker));
	int64_t function = code.function;
	if (!function && is_function)
		function = v8_function_of_frame(&v8->functions, slot(walk, frame + layout->frame_function),
						slot(walk, frame + layout->frame_bytecode));
	if (!function && !builtin)
		function = code_map_jit_function(walk->map, address - walk->after_call)
				   ?: codebook_pseudo(&walk->map->unwinder->book, PSEUDO_UNNAMED_JIT);
	else if (!function && is_function)
		function = builtin->function;
	if (function)
		walk_push(walk, (struct stack_frame){ .function = function });
	return leave_frame(walk, walk->after_call ? 0 : code.frameless);
}

static void close_v8(void *state)
{
	drop_v8_functions(&((struct v8 *)state)->functions);
	free(state);
}

const struct language v8_language = {
	.generator = "@(node|nodejs|libnode.so*)", .open = open_v8, .step = step, .close = close_v8
};
