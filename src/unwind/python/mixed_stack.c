#include "unwind/python/mixed_stack.h"

#include <string.h>

#define LANGUAGE "Python"
#define UNREAD "[Python]"

// These two share the Python frames out among the native ones, and give how many have a place.
static size_t place_by_anchor(interpreter_frames_t *natives, const struct python_stack *python)
{
	size_t placed = 0;
	vec_each (native, natives)
		for (; placed < python->frames.count &&
		       python->frames.items[placed].anchor - native->sp < native->end - native->sp;
		     placed++)
			native->runs++;
	return placed;
}

// Up to 3.10 each has an evaluator to itself. The innermost of those may be just coming or going.
static size_t place_by_count(interpreter_frames_t *natives, const struct python_stack *python)
{
	size_t evaluators = 0, placed = 0;
	vec_each (native, natives)
		evaluators += native->is_evaluator;
	if (evaluators > python->frames.count + 1 && !python->is_cut)
		return 0;
	bool skips = evaluators > python->frames.count && !python->is_cut;
	vec_each (native, natives) {
		native->runs = native->is_evaluator && !skips && placed < python->frames.count;
		skips &= !native->is_evaluator;
		placed += native->runs;
	}
	return placed;
}

// Some may lie beyond the end of a native stack that was cut short.
static bool place_frames(interpreter_frames_t *natives, const struct python_stack *python,
			 const struct walk *walk)
{
	size_t placed = (python->frames.items->anchor ? place_by_anchor : place_by_count)(natives, python);
	return placed == python->frames.count || walk->stack.truncated || python->is_cut;
}

static void push_pseudo(struct walk *walk, const char *name, enum role role)
{
	walk_push(walk, (struct stack_frame){ codebook_source_function(&walk->map->unwinder->book, LANGUAGE,
								       UNREAD, 0, name),
					      .role = role });
}

static void push_python(struct walk *walk, const struct python_stack *python, size_t index)
{
	struct codebook *book = &walk->map->unwinder->book;
	const struct python_frame *frame = &python->frames.items[index];
	const char *path = python->text.items + frame->path;
	int64_t function = codebook_source_function(book, LANGUAGE, path, frame->first_line,
						    python->text.items + frame->name);
	struct sampled_site *line =
		frame->line > 0 ? codebook_source_line(book, function, path, frame->line) : NULL;
	if (!index && line)
		*(walk->stack.depth ? &walk->stack.calling_line : &walk->stack.leaf) = line;
	walk_push(walk, (struct stack_frame){ function, .site = line });
}

// The interpreter's other locks are semaphores.
static bool is_waiting_for_gil(const struct stack_frame *callee)
{
	const char *name = callee->symbol ? callee->symbol->names[0] : "";
	return strstr(name, "pthread_cond_") && strstr(name, "wait");
}

struct merge {
	struct mixed_stack *mixed;
	struct walk *walk;
	const struct python_stack *python; // or NULL
	size_t next_other, next_python;
};

static void push_others(struct merge *merge, size_t until)
{
	const stack_frames_t *others = &merge->mixed->others;
	while (merge->next_other < until && merge->next_other < others->count)
		walk_push(merge->walk, others->items[merge->next_other++]);
}

static void push_native(struct merge *merge, const struct interpreter_frame *native)
{
	struct walk *walk = merge->walk;
	struct call_stack *stack = &walk->stack;
	bool is_first_of_run = native == merge->mixed->natives.items ||
			       native->position > native[-1].position || !native[-1].is_interpreter;
	bool is_folded = native->is_interpreter && !walk->map->unwinder->shows_interpreter;
	push_others(merge, native->position);
	if (!stack->depth && (is_folded || native->runs))
		stack->leaf = NULL;
	if (is_first_of_run && native->is_interpreter && stack->depth &&
	    is_waiting_for_gil(&stack->frames[stack->depth - 1])) {
		stack->waits_for_gil = true;
		push_pseudo(walk, "[waiting for the GIL]", ROLE_SYSTEM);
	}
	for (size_t i = 0; merge->python && i < native->runs; i++)
		push_python(walk, merge->python, merge->next_python++);
	if (!is_folded)
		walk_push(walk, native->frame);
	else if (native->frame.symbol)
		vec_push(&merge->mixed->folded, native->frame);
	if (is_folded && is_first_of_run && !merge->python)
		push_pseudo(walk, UNREAD, ROLE_PROGRAM);
}

void mixed_stack_build(struct mixed_stack *mixed, struct walk *walk, const struct python_stack *python)
{
	struct call_stack *stack = &walk->stack;
	python = python && place_frames(&mixed->natives, python, walk) ? python : NULL;
	mixed->others.count = mixed->folded.count = 0;
	for (size_t i = 0; i < stack->depth; i++)
		vec_push(&mixed->others, stack->frames[i]);
	stack->depth = 0;

	struct merge merge = { mixed, walk, python };
	vec_each (native, &mixed->natives)
		push_native(&merge, native);
	push_others(&merge, SIZE_MAX);
	if (python && merge.next_python < python->frames.count)
		walk_push(walk, (struct stack_frame){
					codebook_pseudo(&walk->map->unwinder->book, PSEUDO_UNKNOWN) });
	while (python && merge.next_python < python->frames.count)
		push_python(walk, python, merge.next_python++);

	stack->truncated |= stack->depth >= MOST_FRAMES - 1;
	stack->folded = mixed->folded.items;
	stack->folded_count = mixed->folded.count;
	mixed->natives.count = 0;
}

void drop_mixed_stack(struct mixed_stack *mixed)
{
	vec_free(&mixed->natives);
	vec_free(&mixed->others);
	vec_free(&mixed->folded);
}
