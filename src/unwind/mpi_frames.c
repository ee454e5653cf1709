#include "unwind/mpi_frames.h"

#include <string.h>

#include "base/text.h"

// Of the C interface, which the other bindings call.
static bool is_routine(const struct stack_frame *frame)
{
	static const char *const bindings[] = { "*fort*", "*mpifh*", "*usempi*", "*cxx*", NULL };
	return (frame->role == ROLE_RUNTIME || frame->role == ROLE_WAITING || frame->role == ROLE_COPYING) &&
	       frame->module && starts_with(frame->module->image->name, "libmpi") &&
	       !matches_any(frame->module->image->name, bindings);
}

void fold_mpi_frames(struct call_stack *stack)
{
	size_t outer = stack->depth;
	while (outer && !is_routine(&stack->frames[outer - 1]))
		outer--;
	if (!outer)
		return;
	const struct stack_frame *caller = stack->frames + outer, *end = stack->frames + stack->depth;
	while (caller < end && caller->role != ROLE_PROGRAM)
		caller++;
	size_t inside = outer - 1;
	for (size_t i = 0; i < inside; i++)
		if (caller < end && caller->module && stack->frames[i].module == caller->module)
			return;
	stack->depth -= inside;
	memmove(stack->frames, stack->frames + inside, stack->depth * sizeof(*stack->frames));
	stack->frames[0].site = NULL;
	stack->leaf = NULL;
}
