#include "launch/running.h"

#include <errno.h>
#include <fcntl.h>

#include "launch/proc.h"

static struct error *explain_refusal(pid_t pid)
{
	long scope = proc_ptrace_scope();
	if (proc_status_number(pid, "Uid") != geteuid())
		return error_new("process %d is another user's; run tare as that user or as root", pid);
	if (scope)
		return error_new("kernel.yama.ptrace_scope is %ld, which forbids attaching to process %d; "
				 "root can allow it with 'sysctl kernel.yama.ptrace_scope=0'",
				 scope, pid);
	return error_new("process %d is not dumpable, or a security module forbids attaching; that takes "
			 "CAP_SYS_PTRACE",
			 pid);
}

struct error *program_of_process(pid_t pid, struct program *program)
{
	if (!proc_is_running(pid))
		return error_new("there is no process %d", pid);
	if (proc_status_number(pid, "Tgid") != pid)
		return error_new("%d is a thread of process %ld", pid, proc_status_number(pid, "Tgid"));
	scoped(fd) int memory = proc_open_memory(pid, O_RDONLY);
	if (memory < 0)
		return errno == ESRCH ? error_new("process %d is a kernel thread", pid)
				      : explain_refusal(pid);
	char *path = eformat("/proc/%d/exe", pid);
	*program = (struct program){ path, estrdup(path) };
	return NULL;
}
