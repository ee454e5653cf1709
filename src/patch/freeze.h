// freeze.h: keeps every thread of a process from running its code for a moment, unnoticed.
//
// Code that may have run is changed only this way: docs/probes.md has the argument. Threads that are running
// are stopped with ptrace. One that sleeps in a system call is left asleep, and should it wake, it is held by
// the gate that follows the call, or else by a trap. A trap would be fatal if its tracer died, so
// one that sets any is a process of its own. Where that is refused, a sleeper that cannot tell is stopped
// instead.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "patch/frozen_thread.h"
#include "patch/traps.h"

struct sleeper {
	pid_t tid;
	uint64_t sp, pc;
	bool is_gated;
	bool is_held; // for certain, should it wake
	int call;     // its /proc/TID/syscall, or -1
};

typedef VEC(uint64_t) addresses_t;

struct frozen {
	pid_t pid;
	int memory; // /proc/PID/mem, which takes writes to code now
	VEC(struct frozen_thread) threads;
	VEC(struct sleeper) sleepers;
	traps_t traps;                 // code is read and written beneath these
	addresses_t interrupted_sleep; // where the sleepers' signal handlers will go back to
	uint64_t cave;                 // 0 until it is needed
	bool has_handlers;             // for signals
};

struct freeze_order {
	pid_t pid;
	pid_t only;        // if not 0, just this thread: the code in question is one that no other can reach
	bool stops_nobody; // `only` is just traced, which lets `work` write code that nothing leads to yet
	bool keeps_code;   // `work` changes no code that is in use, so sleepers may wake meanwhile
	bool stops_sleepers;                           // with that, those that cannot tell
	bool moves_gates;                              // so every sleeper without one gets a trap
	bool reads_stacks;                             // those of sleepers are read before anyone is stopped
	bool needs_hands;                              // fail if no thread runs: see remote_call.h
	bool may_wake;                                 // but first try to stop one sleeper that cannot tell
	bool (*is_spared)(void *context, uint64_t pc); // gets a trap though it could not tell a stop; or NULL
	bool (*is_gated)(void *context, uint64_t pc);  // or NULL
	bool (*close_gates)(
		void *context); // with that; as late as can be, since it holds up every thread that wakes
	struct error *(*work)(void *context, struct frozen *frozen);
	void *context;
};

// What the program lost.
struct stop {
	double seconds;
	double stopping_s; // the part until all stood still
	int threads;       // that were running
};

// Calls `work` in a tracer (see tracer.h), and waits for it. An errno of EAGAIN means that a later try may
// succeed.
struct error *freeze(const struct freeze_order *order, struct stop *stop);

// At once, in case tare dies before the thaw.
void frozen_move(struct frozen_thread *thread, uint64_t pc);
// Likewise, of all the stopped threads.
void frozen_set_gs(struct frozen *frozen, uint64_t base);

// Where the signal handlers that are under way will go back to. The order must have been one that
// `reads_stacks`.
addresses_t frozen_interrupted_addresses(const struct frozen *frozen);
// Those, and where the sleepers will go on or start their calls again: all the places that tare cannot move a
// thread from.
addresses_t frozen_fixed_addresses(const struct frozen *frozen);
