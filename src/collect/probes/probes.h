// probes.h: what other sources need to know of the probes in a process.
#pragma once

#include "collect/session.h"

enum code_kind {
	CODE_PROGRAM,   // not tare's
	CODE_RELOCATED, // the program's instruction, moved: its time is the program's, at `address`
	CODE_PROBE,     // overhead; the registers are as they would be at `address` in the program
	CODE_STUB,      // overhead; the caller continues at `address`, with `stack_adjustment` added to rsp
	CODE_AGENT,     // overhead; unwind by the CFI of `image`, in which this is `address`
};

struct code_place {
	enum code_kind kind;
	uint64_t address; // 0 if it is no longer known
	int stack_adjustment;
	struct image *image;
};

// What an instruction pointer or a return address is. While a call is timed, its return address is a stub's.
// `time`, on the run's clock, tells the programs that one process executes apart. Cheap for CODE_PROGRAM.
struct code_place probes_locate(struct session *session, pid_t pid, double time, uint64_t address);

// Has the agent call the call_observer at `address` (see wire/observer.h) around timed calls; 0 stops that.
// `cost_s` is what a pair of calls takes, so that the budget times fewer. False if the process has no agent.
bool probes_set_observer(struct session *session, pid_t pid, uint64_t address, double cost_s);
// The row in `function` of an observer's slot, or 0. It works after the process has ended.
int64_t probes_function_id(struct session *session, pid_t pid, uint32_t slot);
