#include "collect/samples/backlog.h"

#define PATIENCE_S 1.0

static bool is_named(const struct call_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (!stack->frames[i].function)
			return false;
	return true;
}

bool backlog_keep(struct backlog *backlog, const struct thread *thread, const struct sample *sample,
		  const struct call_stack *stack)
{
	if (stack->is_overhead || (!backlog->held.count && is_named(stack)))
		return false;
	held_samples_add(&backlog->held, thread, sample, stack);
	return true;
}

bool backlog_is_full(const struct backlog *backlog)
{
	return backlog->held.count >= MOST_HELD;
}

static void name_frames(struct call_stack *stack, struct code_map *map, bool give_up)
{
	for (struct stack_frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
		if (!frame->function)
			frame->function = code_map_jit_function(map, frame->jit_address);
		if (!frame->function && give_up)
			frame->function = codebook_pseudo(&map->unwinder->book, PSEUDO_UNNAMED_JIT);
	}
}

void backlog_settle(struct backlog *backlog, struct code_map *map, struct stack_tally *tally, double now)
{
	if (!backlog->held.count)
		return;
	jit_names_refresh(&map->jit);
	size_t done = 0;
	vec_each (held, &backlog->held) {
		name_frames(&held->stack, map, now > held->sample.time + PATIENCE_S);
		if (!is_named(&held->stack))
			break;
		stack_tally_add(tally, held->thread, &held->sample, &held->stack);
		done++;
	}
	held_samples_drop_first(&backlog->held, done);
}

void drop_backlog(struct backlog *backlog)
{
	held_samples_drop_first(&backlog->held, backlog->held.count);
}
