// The calls that wait for commands, or end the life of what they need.
#include "target/device/stacks.h"
#include "target/opencl/calls.h"
#include "target/opencl/pending.h"

static void begin_wait(struct call *call, uint32_t function)
{
	call_begin(call, COMMAND_WAIT, function, NULL);
	stack_sample(&call->command, call->command.called);
	if (call->command.stack)
		call->command.called = now_ns();
}

static cl_int end_wait(struct call *call, cl_int status)
{
	if (call_end(call, status)) {
		call_report(call);
		pending_harvest_after_wait(call->command.returned);
	}
	return status;
}

static cl_int finish(cl_command_queue handle)
{
	struct call call;
	struct queue *queue = find_queue(handle);
	size_t mark = pending_harvest_before_finish(queue);
	begin_wait(&call, LITERAL_ID("clFinish"));
	cl_int status = next.clFinish(handle);
	if (queue && !status)
		pending_note_drained(queue, mark);
	return end_wait(&call, status);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	struct call call;
	pending_harvest();
	begin_wait(&call, LITERAL_ID("clWaitForEvents"));
	return end_wait(&call, next.clWaitForEvents(count, events));
}

// An event keeps its queue and context alive, and the layer must not prolong their lives.
static cl_int release_queue(cl_command_queue queue)
{
	pending_harvest();
	return next.clReleaseCommandQueue(queue);
}

static cl_int release_context(cl_context context)
{
	pending_harvest();
	return next.clReleaseContext(context);
}

void hook_waits(cl_icd_dispatch *table)
{
	table->clFinish = finish;
	table->clWaitForEvents = wait_for_events;
	table->clReleaseCommandQueue = release_queue;
	table->clReleaseContext = release_context;
}
