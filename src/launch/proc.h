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
// Or NULL.
const struct mapping *mappings_at(const struct mappings *mappings, uint64_t address);
void drop_mappings(struct mappings *mappings);

typedef VEC(pid_t) pids_t;

// Empty if the process is gone.
pids_t proc_threads(pid_t pid);
// The contents of /proc/PID/NAME, or NULL. The caller frees it. `size` may be NULL.
char *proc_read(pid_t pid, const char *name, size_t *size);
// Opens /proc/PID/mem with O_RDONLY or O_RDWR. -1 and errno on failure.
int proc_open_memory(pid_t pid, int access);
// A copy of one of its descriptors, from Linux 5.6. -1 and errno on failure.
int proc_copy_descriptor(pid_t pid, int descriptor);
// Through /proc/PID/mem: all of the bytes, or false.
bool remote_read(int memory, uint64_t address, void *bytes, size_t size);
bool remote_write(int memory, uint64_t address, const void *bytes, size_t size);

struct blocked_call {
	long number;
	uint64_t arguments[6], sp, pc;
};

// From the text of /proc/TID/syscall. False if it is running. Outside any system call the number is -1.
bool blocked_call_parse(const char *text, struct blocked_call *call);
// False unless the thread is off its core, within a system call. It takes no lock.
bool proc_blocked_call(pid_t tid, struct blocked_call *call);
// The same in two steps, to look again and again.
int proc_open_call(pid_t tid);
bool proc_read_call(int file, struct blocked_call *call);
#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

// A set of signals in a thread's status, such as "SigBlk". All of them if it is gone.
uint64_t proc_signals(pid_t tid, const char *field);
// Whether it catches any signal but the C library's own.
bool proc_has_handlers(pid_t pid);
// Of all its threads, but for tare itself.
pids_t proc_children(pid_t pid);
// The real path of its executable, or NULL. The caller frees it.
char *proc_executable(pid_t pid);
// The file that a thread means by execveat(folder, name), as tare can reach it. The caller frees it.
char *proc_path_at(pid_t tid, int folder, const char *name);
// As a shell command line, or NULL. The caller frees it.
char *proc_command(pid_t pid);
// The CPU time of all its threads, past ones too; 0 if it is gone.
double proc_cpu_seconds(pid_t pid);
// That of the children which it has waited for, and theirs.
double proc_reaped_seconds(pid_t pid);
// The last number on a line of its status, such as "Threads"; 0 if there is none.
long proc_status_number(pid_t pid, const char *field);
// A thread's id in its own PID namespace, and the reverse for a thread of `pid` (0 if it has none such).
pid_t proc_inner_id(pid_t tid);
pid_t proc_outer_id(pid_t pid, pid_t inner_tid);
// Whether the process has a filter that may kill it for a system call that it never makes itself.
bool proc_filters_may_kill(pid_t pid);
// False for a zombie too.
bool proc_is_running(pid_t pid);
// As ps shows it: T if a signal has stopped it, t if its tracer has. 0 if it is gone.
char proc_state(pid_t pid);
// Who may trace whom, by the Yama security module: 0 any process of the same user (also without Yama),
// 1 only its ancestors, 2 only an administrator, 3 nobody.
long proc_ptrace_scope(void);
