// calls.h: the steps that every hook shares: time the call, then report it.
#pragma once

#include "target/opencl/layer.h"

struct call {
	struct command_record command;
	cl_event *event; // to pass on: the program's, or else `own_event`
	cl_event own_event;
};

// `event` is the program's argument, and NULL for a call that takes none.
void call_begin(struct call *call, enum command_kind kind, uint32_t function, cl_event *event);

// Returns whether the call succeeded, so that its arguments are safe to look at.
static inline bool call_end(struct call *call, cl_int status)
{
	call->command.returned = now_ns();
	return status == CL_SUCCESS;
}

// Reports a command, whose times follow when it has run.
void call_report_enqueued(struct call *call, cl_command_queue handle);
// Reports work that began and ended with the call.
void call_report(struct call *call);

#define CALL_BEGIN(call, kind, function, event) call_begin(call, kind, LITERAL_ID(#function), event)
