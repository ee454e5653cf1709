// thread_state.h: what /proc says about one thread just now.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct thread_state {
	char name[16];
	bool is_runnable, has_ended;
	bool is_main;    // of its process
	pid_t parent;    // of its process
	int core;        // that it ran on last
	uint64_t born;   // in clock ticks since the boot
	uint64_t layout; // of its process, which an exec changes; 0 within one, and as the thread ends
};

// False if it is gone.
bool thread_state_read(pid_t pid, pid_t tid, struct thread_state *state);
// The id that the kernel gave out last, to a thread of any process; 0 if it does not say.
pid_t thread_id_newest(void);
