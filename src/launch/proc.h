// proc.h: what /proc says about a live process.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct mapping {
	uint64_t start, end, offset, inode;
	dev_t device;
	bool executable, shared;
	const char *path; // "" if anonymous; may end in " (deleted)"
};

struct mappings {
	VEC(struct mapping) list; // by address
	char *text;
};

struct error *proc_mappings(pid_t pid, struct mappings *mappings);
void drop_mappings(struct mappings *mappings);

typedef VEC(pid_t) pids_t;

// Empty if the process is gone.
pids_t proc_threads(pid_t pid);
// The contents of /proc/PID/NAME, or NULL. The caller frees it. `size` may be NULL.
char *proc_read(pid_t pid, const char *name, size_t *size);
// As a shell command line, or NULL. The caller frees it.
char *proc_command(pid_t pid);
// The CPU time of all its threads, past ones too; 0 if it is gone.
double proc_cpu_seconds(pid_t pid);
// The last number on a line of its status, such as "Threads"; 0 if there is none.
long proc_status_number(pid_t pid, const char *field);
// A thread's id in its own PID namespace, and the reverse for a thread of `pid` (0 if it has none such).
pid_t proc_inner_id(pid_t tid);
pid_t proc_outer_id(pid_t pid, pid_t inner_tid);
// False for a zombie too.
bool proc_is_running(pid_t pid);
