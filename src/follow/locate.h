// locate.h: tells tare's code in a process from the program's.
#pragma once

#include "follow/follower.h"

enum code_kind {
	CODE_PROGRAM,   // not tare's
	CODE_RELOCATED, // the program's instruction, moved: its time is the program's, at `address`
	CODE_PROBE,     // overhead; the registers are as they would be at `address` in the program
	CODE_AGENT,     // overhead; unwind by the CFI of `image`, in which this is `address`
};

struct code_place {
	enum code_kind kind;
	uint64_t address;
	struct image *image;
};

// What an instruction pointer or a return address is.
struct code_place space_locate(const struct space *space, uint64_t address);
// Whether time there is for an intercept's owner to book: in its trampoline, or in an agent that serves any.
bool space_is_intercepting(const struct space *space, uint64_t pc);

// A process at a time on the run's clock, which tells the programs that it executes apart.
struct process_moment {
	pid_t pid;
	double time;
	uint32_t inherited_space; // that it is a copy of, should tare not follow it; or 0
};

// These are for any thread. The first gives the number of the space whose patches the process has, or 0.
uint32_t follower_space_of(struct follower *follower, struct process_moment moment);
struct code_place follower_locate(struct follower *follower, struct process_moment moment, uint64_t address);
