#include "validate/process_list.h"

#include <math.h>
#include <string.h>

#include "launch/proc.h"

enum { EXEC_GROWTH = 1 << 20 }; // of a process, between its release and its exec

// `label` starts with the line break. 0 if it is not there.
static long field(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;
	return line ? strtol(line + strlen(label), NULL, 10) : 0;
}

static double switches(const char *status)
{
	return (double)(field(status, "\nvoluntary_ctxt_switches:") +
			field(status, "\nnonvoluntary_ctxt_switches:"));
}

static double faults(pid_t pid)
{
	enum { MINOR = 7, MAJOR = 9 }; // counted from the state, which follows the name
	scoped(mem) char *stat = proc_read(pid, "stat", NULL);
	const char *at = stat ? strrchr(stat, ')') : NULL;
	double sum = 0;
	for (int i = 0; at && i <= MAJOR && (at = strchr(at + 1, ' ')); i++)
		sum += i == MINOR || i == MAJOR ? strtod(at, NULL) : 0;
	return sum;
}

// With `sign` -1, takes off what the process used before it became the program.
static void add_process(struct process_list *processes, pid_t pid, int sign)
{
	if (!processes->counts_all)
		return;
	processes->usage.cpu_s += sign * proc_cpu_seconds(pid);
	processes->usage.faults += sign * faults(pid);
	scoped(vec) pids_t threads = proc_threads(pid);
	vec_each (tid, &threads) {
		scoped(mem) char *status = proc_read(*tid, "status", NULL);
		if (field(status, "\nVmHWM:")) // One that has exited has no memory, and was counted then.
			processes->usage.switches += sign * switches(status);
	}
}

static bool descends_from_member(const struct process_list *processes, pid_t pid)
{
	while (pid > 1 && pid != getpid() && !map_find(&processes->members, pid)) {
		scoped(mem) char *status = proc_read(pid, "status", NULL);
		pid = (pid_t)field(status, "\nPPid:");
	}
	return map_find(&processes->members, pid);
}

static double peak_bytes(const char *status)
{
	return 1024.0 * (double)field(status, "\nVmHWM:");
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static pid_t note_reaping(struct process_list *processes, const struct held_call *call)
{
	const struct rusage *usage = &call->usage;
	if (!map_find(&processes->members, call->tid))
		return 0;
	processes->usage.cpu_s += seconds(usage->ru_utime) + seconds(usage->ru_stime);
	processes->usage.faults += (double)(usage->ru_minflt + usage->ru_majflt);
	processes->usage.switches += (double)(usage->ru_nvcsw + usage->ru_nivcsw);
	// This peak outlasts an exec, so a low one may be that of the process which became the program.
	double peak = 1024.0 * (double)usage->ru_maxrss;
	processes->usage.peak_bytes = peak > processes->peak_before_exec + EXEC_GROWTH ? peak : NAN;
	return call->tid;
}

pid_t process_list_note(struct process_list *processes, const struct held_call *call)
{
	if (!processes->members.count)
		return 0;
	if (call->kind == CALL_REAPED)
		return note_reaping(processes, call);
	scoped(mem) char *status = proc_read(call->tid, "status", NULL);
	pid_t pid = (pid_t)field(status, "\nTgid:");
	if (!pid || pid == processes->last_exited ||
	    !(map_find(&processes->members, pid) ||
	      descends_from_member(processes, (pid_t)field(status, "\nPPid:"))))
		return 0;
	processes->holds++;
	processes->usage.peak_bytes = fmax(processes->usage.peak_bytes, peak_bytes(status));
	if (call->kind == CALL_EXEC) {
		map_insert(&processes->members, pid);
	} else if (call->kind == CALL_THREAD_EXIT) {
		processes->usage.switches += switches(status);
	} else {
		add_process(processes, pid, 1);
		map_remove(&processes->members, pid);
		processes->last_exited = pid; // Several of its threads may call exit at once.
	}
	return pid;
}

pid_t process_list_admit(struct process_list *processes, const struct held_call *exec)
{
	scoped(mem) char *status = proc_read(exec->tid, "status", NULL);
	pid_t pid = (pid_t)field(status, "\nTgid:") ?: exec->tid;
	map_insert(&processes->members, pid);
	add_process(processes, pid, -1);
	processes->peak_before_exec = peak_bytes(status);
	return pid;
}

void drop_process_list(struct process_list *processes)
{
	drop_map(&processes->members);
}
