// cores.h: how much processor time this process and its children may use, and how much of it goes unused.
#pragma once

#include <sched.h>

struct cores {
	cpu_set_t allowed;
	int count;
	double quota; // of the cgroup that limits it most, in cores; INFINITY if none does
	char *usage_path, *throttling_path; // of that one
};

// For a process, or for 0 this one.
void cores_find(struct cores *cores, pid_t pid);
void drop_cores(struct cores *cores);

// Running totals, in seconds of a core.
struct core_use {
	double idle;     // of the allowed cores
	double in_quota; // used by the cgroup; 0 if there is no quota
};

struct core_use cores_use(const struct cores *cores);
// A running total of the seconds of a core that the quota has withheld; NAN if there is none.
double cores_throttled(const struct cores *cores);
