// scheduler_clocks.h: for how long a thread has run, and waited for a core. The rest of its life it was
// blocked.
//
// The first moves at the kernel's ticks while the thread runs, and the second when it gets a core.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct scheduler_clocks {
	double time, on_cpu_s, ready_s;
	int64_t timeslices; // on a core
};

// -1 if the thread is gone.
int scheduler_clocks_open(pid_t pid, pid_t tid);
// Leaves `time` alone.
bool scheduler_clocks_read(int fd, struct scheduler_clocks *clocks);
// For a single reading. All zero if the thread is gone, or the kernel keeps none.
struct scheduler_clocks scheduler_clocks_of(pid_t pid, pid_t tid);
