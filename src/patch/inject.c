#include "patch/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/log.h"
#include "launch/proc.h"
#include "patch/brief_stop.h"
#include "patch/code_cave.h"

enum { USER_CODE_64 = 0x33 };

struct error *trace_until_exec(pid_t tid)
{
	brief_stop_finish(tid);
	return ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACEEXEC)
		       ? error_os(errno, "the agent is started by ptrace, which was refused")
		       : NULL;
}

void trace_release(pid_t tid)
{
	// Without reaping it, should it have died: its status may be the program's.
	siginfo_t stop = { 0 };
	if (!ptrace(PTRACE_INTERRUPT, tid, 0, 0) &&
	    !waitid(P_PID, tid, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) && stop.si_code == CLD_TRAPPED)
		ptrace(PTRACE_DETACH, tid, 0, stop.si_status >> 8 ? 0 : stop.si_status);
}

pid_t traced_exec_origin(pid_t tid, int status)
{
	unsigned long origin = 0;
	if (status >> 16 == PTRACE_EVENT_EXEC)
		ptrace(PTRACE_GETEVENTMSG, tid, 0, &origin);
	return (pid_t)origin;
}

void trace_resume(pid_t tid, int status, bool keep)
{
	bool is_event = status >> 16;
	if (keep && is_event && WSTOPSIG(status) != SIGTRAP) // Job control has stopped it.
		ptrace(PTRACE_LISTEN, tid, 0, 0);
	else
		ptrace(keep ? PTRACE_CONT : PTRACE_DETACH, tid, 0, is_event ? 0 : WSTOPSIG(status));
}

static struct error *redirect_to_bootstrap(pid_t pid, const struct agent_image *agent, const char *path)
{
	struct user_regs_struct registers;
	if (ptrace(PTRACE_GETREGS, pid, 0, &registers))
		return error_os(errno, "ptrace");
	if (registers.cs != USER_CODE_64)
		return error_new("it is a 32-bit program");
	scoped(fd) int memory = proc_open_memory(pid, O_RDWR);
	if (memory < 0)
		return error_os(errno, "open its memory");
	uint64_t cave = cave_find(pid, memory, 0);
	char padded[CAVE_PATH_SIZE] = "";
	snprintf(padded, sizeof(padded), "%s", path);
	if (!cave || !tracee_write_code(pid, cave_address(cave, cave_path), padded, sizeof(padded)))
		return error_new("its code has no spare bytes for the agent to start from");
	registers.rbp = agent->gates[GATE_START];
	registers.r12 = registers.rip;
	registers.rip = cave_address(cave, cave_bootstrap);
	return ptrace(PTRACE_SETREGS, pid, 0, &registers) ? error_os(errno, "ptrace") : NULL;
}

struct error *inject_agent(pid_t pid, const struct agent_image *agent, const char *path)
{
	struct error *error = redirect_to_bootstrap(pid, agent, path);
	ptrace(PTRACE_DETACH, pid, 0, 0);
	LOG("patch", "leading process %d to the agent: %s", pid, error ? error_message(error) : "done");
	return error;
}
