#include "target/opencl/calls.h"

#include "target/device/stacks.h"
#include "target/opencl/pending.h"

// Timing the layer's own work takes another look at the clock, so it is done for one command in this many.
enum { COST_STRIDE = 17 };

void call_begin(struct call *call, enum command_kind kind, uint32_t function, cl_event *event)
{
	*call = (struct call){ .command = { .kind = kind, .call = function, .tid = thread_id() },
			       .event = event ? event : &call->own_event };
	call->command.called = now_ns();
}

void call_report_enqueued(struct call *call, cl_command_queue handle)
{
	KEEP_ERRNO;
	struct command_record *command = &call->command;
	struct queue *queue = queue_of(handle);
	if (queue) {
		command->device = queue->device;
		command->queue = queue->id;
		command->flags |= AWAITS_TIMING;
	}
	stack_sample(command, command->returned);
	uint32_t number = channel_send_command(command);
	bool held = queue && number, blocked = command->flags & BLOCKING;
	if (held && !call->own_event)
		next.clRetainEvent(*call->event);
	if (!held && call->own_event)
		next.clReleaseEvent(call->own_event);
	// Stacks, digests and first launches have charged for themselves.
	bool is_transfer = command->kind == COMMAND_TRANSFER;
	if (number % COST_STRIDE == 1 && !command->stack && !(command->flags & FIRST_LAUNCH) &&
	    !(is_transfer && command->memory.contents.digest))
		channel_charge(COST_STRIDE * (now_ns() - command->returned));
	if (held)
		pending_add(queue, *call->event, number,
			    is_transfer && command->detail == FROM_DEVICE && !blocked);
	if (blocked)
		pending_harvest_after_wait(now_ns());
}

void call_report(struct call *call)
{
	KEEP_ERRNO;
	struct command_record *command = &call->command;
	command->start = command->called;
	command->end = command->returned;
	if (command->kind != COMMAND_WAIT)
		stack_sample(command, command->returned);
	channel_send_command(command);
}
