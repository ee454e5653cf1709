// thread_state.h: what /proc says about one thread just now.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct thread_state {
	char name[16];
	bool is_runnable, has_ended;
	int core;        // that it ran on last
	uint64_t born;   // in clock ticks since the boot
	uint64_t layout; // of its process, which an exec changes
};

// False if it is gone.
bool thread_state_read(pid_t pid, pid_t tid, struct thread_state *state);
