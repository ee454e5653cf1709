// CPython. Its native frames are set aside as the walk meets them, and merged with the Python frames at the
// end.
#include "unwind/language.h"

#include "base/text.h"
#include "binary/loaded.h"
#include "unwind/python/mixed_stack.h"
#include "unwind/walk.h"

struct python {
	const struct image *image;
	struct address_range evaluator;
	uint64_t evaluator_frame_size; // once one has been seen
	uint64_t evaluator_left_at;    // in this walk, the stack pointer of the latest one's caller
	struct map trampolines;        // by the start of their mapping
	bool is_readable, has_told;
	struct python_reader reader;
	struct mixed_stack mixed;
};

static void *open_python(struct code_map *map, struct module *module, uint64_t bias)
{
	if (!image_is_python(module->image))
		return NULL;
	struct python *python = ecalloc(1, sizeof(*python));
	uint64_t size = 0, start = image_export_named(module->image, "_PyEval_EvalFrameDefault", &size);
	*python = (struct python){ module->image, { start, start + size } };
	python->is_readable = python_runtime_find(module->image, bias, &python->reader.runtime);
	return python;
}

// The compiler moves a function's rare paths out of it, and a stripped file has no name for those. They start
// with the function's frame already on the stack.
static bool is_evaluator(struct python *python, struct code_address place, uint64_t frame_size,
			 bool after_call)
{
	if (place.address - after_call - python->evaluator.start <
	    python->evaluator.end - python->evaluator.start) {
		python->evaluator_frame_size =
			after_call && frame_size ? frame_size : python->evaluator_frame_size;
		return true;
	}
	struct address_range extent;
	return frame_size && frame_size == python->evaluator_frame_size &&
	       frame_table_find(&place.code->extents, place.address - after_call, &extent) &&
	       code_site(place.code, extent.start)->rule.cfa_offset > (int32_t)sizeof(uint64_t);
}

static enum step step_in_interpreter(struct python *python, struct walk *walk, struct code_address place)
{
	struct interpreter_frame native = { .position = walk->stack.depth,
					    .sp = walk->registers.value[DWARF_RSP] };
	bool after_call = walk->after_call;
	enum step outcome = walk_step_natively(walk, place);
	native.end = walk->registers.value[DWARF_RSP];
	native.is_evaluator = is_evaluator(python, place, native.end - native.sp, after_call);
	python->evaluator_left_at = native.is_evaluator ? native.end : 0;
	if (python->is_readable && walk->stack.depth > native.position) {
		native.frame = walk->stack.frames[--walk->stack.depth];
		vec_push(&python->mixed.natives, native);
	}
	return outcome;
}

// Under -X perf each call of the evaluator goes through a few instructions that were made for its function.
// They take one word of the stack, which aligns it; some versions keep the frame pointer there.
static enum step step_in_trampoline(struct python *python, struct walk *walk)
{
	uint64_t *registers = walk->registers.value, sp = registers[DWARF_RSP];
	uint64_t mapping = spans_find(&walk->map->mappings, registers[DWARF_RIP])->start;
	if (sp == python->evaluator_left_at)
		map_insert(&python->trampolines, mapping);
	if (!map_find(&python->trampolines, mapping))
		return DECLINED;
	if (!python->is_readable)
		walk_push(walk, (struct stack_frame){ code_map_jit_function(walk->map, registers[DWARF_RIP]),
						      registers[DWARF_RIP] });
	const struct frame_rule rule = { .kind = RULE_OFFSETS,
					 .cfa_register = DWARF_RSP,
					 .cfa_offset = sp % 16 ? 8 : 16,
					 .saved_at = { -8, 0,
						       registers[DWARF_RBP] == sp && !(sp % 16) ? -16 : 0 } };
	walk->after_call = true;
	return unwind_by_rule(&rule, &walk->sample->stack, &walk->registers) ? GOING : LOST;
}

static enum step step(void *state, struct walk *walk, struct code_address place)
{
	struct python *python = state;
	if (!place.code)
		return step_in_trampoline(python, walk);
	if (place.code->image != python->image)
		return DECLINED;
	if (!python->is_readable && !python->has_told)
		follower_notice(
			walk->follower,
			"stacks show the C functions of %s, not Python's: tare reads CPython 3.9 to 3.14",
			python->image->name);
	python->has_told = true;
	return step_in_interpreter(python, walk, place);
}

// The file may also hold zlib, say, or the program that embeds Python. All that the interpreter exports
// starts with Py, and a function that is not exported goes with its caller.
static void tell_interpreter_apart(const struct python *python, interpreter_frames_t *natives)
{
	static const char *const files[] = { "python*", "libpython*", NULL };
	for (size_t i = natives->count; i--;) {
		struct interpreter_frame *native = &natives->items[i];
		const struct symbol *symbol = native->frame.symbol;
		if (native->is_evaluator ||
		    (symbol && starts_with(symbol->names[0] + (*symbol->names[0] == '_'), "Py")))
			native->is_interpreter = true;
		else if (symbol && !symbol->is_local)
			native->is_interpreter = false;
		else if (i + 1 < natives->count && native[1].position == native->position)
			native->is_interpreter = native[1].is_interpreter;
		else
			native->is_interpreter = matches_any(python->image->name, files);
	}
}

static void finish(void *state, struct walk *walk)
{
	struct python *python = state;
	const struct sample *sample = walk->sample;
	python->evaluator_left_at = 0;
	if (!python->is_readable || walk->stack.is_overhead)
		return;
	bool may_run_python = python->mixed.natives.count || walk->stack.truncated;
	scoped(python_stack) struct python_stack *held =
		sample->is_held && may_run_python && python_knows_thread(&python->reader, sample->tid)
			? python_read_stack(&python->reader, sample->tid)
			: NULL;
	walk->stack.python = python->mixed.natives.count ? &python->reader.runtime : NULL;
	if (!sample->counter) // No stop could stand in for those.
		tell_interpreter_apart(python, &python->mixed.natives);
	mixed_stack_build(&python->mixed, walk, held ?: sample->python);
}

static void close_python(void *state)
{
	struct python *python = state;
	drop_map(&python->trampolines);
	drop_python_reader(&python->reader);
	drop_mixed_stack(&python->mixed);
	free(python);
}

const struct language python_language = {
	.open = open_python, .step = step, .finish = finish, .close = close_python
};
