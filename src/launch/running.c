#include "launch/running.h"

#include <errno.h>
#include <fcntl.h>

#include "base/map.h"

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

struct error *running_check(pid_t pid)
{
	if (!proc_is_running(pid))
		return error_new("there is no process %d", pid);
	if (proc_status_number(pid, "Tgid") != pid)
		return error_new("%d is a thread of process %ld", pid, proc_status_number(pid, "Tgid"));
	scoped(fd) int memory = proc_open_memory(pid, O_RDONLY);
	if (memory < 0)
		return errno == ESRCH ? error_new("process %d is a kernel thread", pid)
				      : explain_refusal(pid);
	return NULL;
}

static bool has_ancestor_among(pid_t pid, const struct map *pids)
{
	while ((pid = (pid_t)proc_status_number(pid, "PPid")))
		if (map_find(pids, pid))
			return true;
	return false;
}

struct error *running_choose(const pids_t *wanted, pids_t *roots, strings_t *refusals)
{
	scoped(map) struct map allowed = { 0 };
	vec_each (pid, wanted) {
		scoped(error) struct error *refusal = running_check(*pid);
		if (refusal)
			vec_push(refusals, estrdup(error_message(refusal)));
		else
			map_insert(&allowed, *pid);
	}
	vec_each (pid, wanted) {
		struct map_entry *entry = map_find(&allowed, *pid);
		if (entry && !entry->number++ && !has_ancestor_among(*pid, &allowed))
			vec_push(roots, *pid);
	}
	struct error *error = NULL;
	for (size_t i = 0; !roots->count && i < refusals->count; i++) {
		scoped(error) struct error *before = error;
		error = error_new("%s%s%s", before ? error_message(before) : "", before ? "; " : "",
				  refusals->items[i]);
	}
	return error;
}

struct program program_of_process(pid_t pid)
{
	char *path = eformat("/proc/%d/exe", pid);
	return (struct program){ path, estrdup(path) };
}
