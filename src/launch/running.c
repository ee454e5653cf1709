#include "launch/running.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "launch/proc.h"

static struct error *explain_refusal(pid_t pid)
{
	scoped(mem) char *scope = NULL;
	error_free(file_read("/proc/sys/kernel/yama/ptrace_scope", 64, &scope, NULL));
	if (proc_status_number(pid, "Uid") != geteuid())
		return error_new("process %d is another user's; run tare as that user or as root", pid);
	if (scope && scope[0] != '0')
		return error_new("kernel.yama.ptrace_scope is %c, which forbids attaching to process %d; "
				 "root can allow it with "
				 "'sysctl kernel.yama.ptrace_scope=0'",
				 scope[0], pid);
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
	scoped(mem) char *memory_path = eformat("/proc/%d/mem", pid);
	scoped(fd) int memory = open(memory_path, O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return errno == ESRCH ? error_new("process %d is a kernel thread", pid)
				      : explain_refusal(pid);
	char *path = eformat("/proc/%d/exe", pid);
	*program = (struct program){ path, estrdup(path) };
	return NULL;
}
