// remote_call.h: makes a frozen thread work for tare. Its registers and its red zone are kept.
#pragma once

#include "patch/freeze.h"

// Code that makes a system call last.
struct routine {
	uint64_t start, end;
	bool is_call_gate; // the agent's, which is safe even if tare dies meanwhile
};

// Runs it with `number` in rax and six arguments as for a system call, and gives the result of its last call.
struct error *remote_call(struct frozen *frozen, struct routine routine, long number,
			  const uint64_t arguments[static 6], long *result);
