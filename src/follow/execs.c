#include "follow/execs.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "follow/loading.h"
#include "follow/spaces.h"
#include "launch/program.h"
#include "patch/brief_stop.h"
#include "patch/inject.h"

struct injection {
	double stopped_at;
	char program[];
};

static void give_up(struct follower *follower, const char *path, const char *reason)
{
	follower_notice(follower, "%s is not probed: %s", base_name(path), reason);
	struct module *module = loading_open(follower, getpid(), path);
	if (module)
		planner_find(&follower->planner, module)->has_run_unprobed = true;
}

struct error *execs_trace(struct follower *follower, pid_t tid)
{
	struct rlimit limit;
	if (!prlimit(tid, RLIMIT_AS, NULL, &limit) &&
	    limit.rlim_cur / ADDRESS_SPACE_SHARE < AGENT_SIZE + BLOCK_SIZE)
		return error_new("its limit on address space leaves no room for the agent");
	TRY(trace_until_exec(tid));
	map_insert(&follower->traced, tid);
	return NULL;
}

enum answer execs_prepare(struct follower *follower, int memory, const struct agent_message *message)
{
	char name[PATH_MAX] = "";
	if (pread(memory, name, sizeof(name) - 1, (off_t)message->arguments[0]) <= 0)
		name[0] = '\0';
	scoped(mem) char *path = proc_path_at(message->tid, (int)message->arguments[1], name);
	scoped(error) struct error *error = NULL;
	if (program_gains_privileges(path))
		error = error_new("it would lose its privileges");
	else if (!map_find(&follower->traced, message->tid))
		error = execs_trace(follower, message->tid);
	if (!error)
		return ANSWER_TRACING;
	scoped(mem) char *real = realpath(path, NULL);
	give_up(follower, real ?: path, error_message(error));
	return ANSWER_DONE;
}

void execs_abandon(struct follower *follower, pid_t tid)
{
	if (map_find(&follower->traced, tid))
		trace_release(tid);
	map_remove(&follower->traced, tid);
}

void execs_abandon_all(struct follower *follower)
{
	map_each (entry, &follower->traced)
		trace_release((pid_t)entry->key);
	drop_map(&follower->traced);
}

static void enter_program(struct follower *follower, pid_t pid, int status)
{
	double stopped_at = clock_now();
	LOG("follow", "process %d has executed a program", pid);
	struct space *old = map_pointer(&follower->by_pid, pid);
	if (old)
		spaces_end(follower, old);
	follower->at_exec(follower->exec_context, pid);
	scoped(mem) char *link = eformat("/proc/%d/exe", pid);
	struct module *program = loading_open(follower, pid, link);
	if (program && loading_is_put_off(follower, program)) {
		__atomic_add_fetch(&follower->host.board->missed_execs, 1, __ATOMIC_RELAXED);
		trace_resume(pid, status, false);
		return;
	}
	if (program)
		loading_plan(follower, program, true);
	const char *path = program ? program->image->path : "a program";
	scoped(error) struct error *error = inject_agent(pid, &follower->agent, follower->host.memory.path);
	if (error) {
		give_up(follower, path, error_message(error));
		return;
	}
	struct map_entry *entry = map_insert(&follower->injected, pid);
	struct injection *injection = entry->pointer =
		erealloc(entry->pointer, 1, sizeof(*injection) + strlen(path) + 1);
	injection->stopped_at = stopped_at;
	strcpy(injection->program, path);
}

void execs_on_trace_event(void *context, pid_t tid, int status)
{
	struct follower *follower = context;
	if (brief_stop_on_status(tid, status))
		return;
	LOCKED(&follower->lock);
	pid_t origin = WIFSTOPPED(status) ? traced_exec_origin(tid, status) : tid;
	if (!origin) {
		trace_resume(tid, status, map_find(&follower->traced, tid) != NULL);
		return;
	}
	map_remove(&follower->traced, origin);
	if (WIFSTOPPED(status))
		enter_program(follower, tid, status);
}

void execs_confirm(struct follower *follower, pid_t pid, uint64_t asked_ticks)
{
	scoped(mem) struct injection *injection = map_pointer(&follower->injected, pid);
	// The agent books its own wait for the answer.
	tick_clock_refine(&follower->ticks);
	double waited =
		asked_ticks ? (double)(int64_t)(ticks_now() - asked_ticks) * follower->ticks.seconds_per_tick
			    : 0;
	if (injection)
		budget_charge_threads(follower->budget, COST_FOLLOWING,
				      exactly(fmax(clock_now() - injection->stopped_at - fmax(waited, 0), 0)),
				      1);
	map_remove(&follower->injected, pid);
}

void execs_sweep(struct follower *follower)
{
	scoped(vec) pids_t silent = { 0 };
	map_each (entry, &follower->injected)
		if (!proc_is_running((pid_t)entry->key))
			vec_push(&silent, (pid_t)entry->key);
	vec_each (pid, &silent) {
		scoped(mem) struct injection *injection = map_pointer(&follower->injected, *pid);
		give_up(follower, injection->program,
			"it was killed as it started, or cannot open tare's shared memory through /proc, as "
			"when "
			"it runs as another user or in a sandbox");
		map_remove(&follower->injected, *pid);
	}
}
