// process_list.h: which processes are the program's, and what they used.
//
// Their parent may be a tool, so each is read from /proc while its exit is held. One that dies of a signal is
// therefore missed, and so is one that was orphaned before it ever called exec. Where exits cannot be held,
// the parent is tare, and wait4() tells of the program and the descendants that it waited for.
#pragma once

#include "base/map.h"
#include "validate/supervisor.h"

struct usage {
	double cpu_s, faults, switches;
	double peak_bytes; // of the largest process
};

// Zero-initialised it is ready.
struct process_list {
	bool counts_all; // else it keeps only the peak, which is quicker
	struct usage usage;
	size_t holds; // of the program's threads: each is a context switch that the program did not ask for
	struct map members;
	pid_t last_exited;
	double peak_before_exec;
};

// Notes a call if one of the program's processes made it, and gives that process; else 0.
pid_t process_list_note(struct process_list *processes, const struct held_call *call);
// The caller's process is the program's from here on. Gives its id.
pid_t process_list_admit(struct process_list *processes, const struct held_call *exec);
void drop_process_list(struct process_list *processes);
