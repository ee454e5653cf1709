// remote_call.h: makes a frozen thread work for tare, by way of the code cave. Its registers and its red zone
// are kept.
#pragma once

#include "patch/freeze.h"

// Whether a stopped thread uses Syscall User Dispatch, and so cannot be borrowed. Linux has it from 5.11,
// but tells only from 6.4.
enum dispatch { DISPATCH_OFF, DISPATCH_ON, DISPATCH_UNKNOWN } remote_dispatch(pid_t tid);

struct error *remote_system_call(struct frozen *frozen, long number, const uint64_t arguments[static 6],
				 long *result);
// The same, but it is an error if the call fails.
struct error *remote_checked_call(struct frozen *frozen, long number, const uint64_t arguments[static 6],
				  long *result);
#define REMOTE_CALL(frozen, result, name, ...)                                                               \
	remote_checked_call(frozen, SYS_##name, (uint64_t[6]){ __VA_ARGS__ }, result)
// No signal's handler runs within the function.
struct error *remote_call(struct frozen *frozen, uint64_t function, const uint64_t arguments[static 3],
			  long *result);
