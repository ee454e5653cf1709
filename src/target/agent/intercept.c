// Hands the calls of intercepted functions to their handlers.
#include "target/agent/arguments.h"
#include "target/agent/call.h"
#include "target/agent/heap.h"
#include "target/agent/mpi.h"
#include "target/agent/openmp.h"

// Gives whether after() is wanted.
static bool before(struct call *call)
{
	switch (call->handler) {
	case HANDLER_HEAP:
		return heap_before(call);
	case HANDLER_ARGUMENT:
		count_argument(call);
		return false;
	case HANDLER_SHAPE:
		return shape_before(call);
	case HANDLER_MPI:
		return before_mpi(call);
	case HANDLER_OPENMP:
		return before_openmp(call);
	default:
		return false;
	}
}

static void after(struct call *call, const struct registers *result)
{
	switch (call->handler) {
	case HANDLER_HEAP:
		heap_after(call, result->rax);
		break;
	case HANDLER_SHAPE:
		shape_after(call, result->rax);
		break;
	case HANDLER_MPI:
		after_mpi(call, (int)result->rax);
		break;
	case HANDLER_OPENMP:
		after_openmp(call);
		break;
	default:
		break;
	}
}

// Gives whether the gate is to call the function, rather than jump to it.
bool on_intercept(struct call *call)
{
	const struct intercept_arguments *arguments = (const void *)call->registers.r11;
	call->registers.r11 = call->program_r11;
	call->next = (uintptr_t)arguments + arguments->resume;
	call->function = (uintptr_t)arguments + arguments->function;
	call->handler = arguments->handler;
	call->detail = arguments->detail;
	unsigned words = arguments->stack_words;
	if (agent->retired || (call->handler == HANDLER_SHAPE && !shape_fit_words(call, &words)))
		return false;
	for (unsigned i = 0; i < words; i++)
		((volatile uint64_t *)call->outgoing)[i] = call->stack_arguments[i];
	if (!before(call))
		return false;
	call->recording = agent->board_token;
	// An exception must find its way through the gate's frame, whichever unwinder throws it.
	uint64_t outer = mark_interruption((uintptr_t)call);
	call->outer_interruption = outer > (uintptr_t)call ? outer : 0;
	return true;
}

void on_intercept_return(struct call *call, const struct registers *result)
{
	if (agent->retired || call->recording != agent->board_token)
		return;
	mark_interruption(call->outer_interruption);
	after(call, result);
}
