// Follows the process tree: answers the agents, and brings an agent into each program that is executed.
#include <fcntl.h>
#include <limits.h>
#include <sys/wait.h>

#include "collect/probes/prober.h"
#include "launch/proc.h"
#include "patch/inject.h"

static struct process *follow_process(struct prober *prober, pid_t pid, struct process *parent, double time)
{
	struct session *session = prober->session;
	struct thread *known = tasks_find_thread(&session->tasks, pid);
	if (known && known->process->pid == pid && !known->process->ended)
		return known->process;
	struct process *process = tasks_add_process(&session->tasks, pid, parent, time);
	session_announce(session, PROCESS_STARTED, process->main_thread);
	return process;
}

struct thread *follow_thread(struct prober *prober, struct space *space, pid_t pid, pid_t tid, double time)
{
	if (space->inner_pid != space->process->pid) {
		tid = proc_outer_id(space->process->pid, tid) ?: space->process->pid;
		pid = space->process->pid;
	}
	// Another pid in the same space is a child of vfork.
	struct process *process = pid == space->process->pid
					  ? space->process
					  : follow_process(prober, pid, space->process, time);
	struct thread *known =
		tid == pid ? process->main_thread : tasks_find_thread(&prober->session->tasks, tid);
	if (known && known->process == process)
		return known;
	struct thread *thread = tasks_add_thread(&prober->session->tasks, process, tid, time);
	session_announce(prober->session, THREAD_STARTED, thread);
	return thread;
}

static void start_space(struct prober *prober, const struct letter *letter, const struct space *parent)
{
	struct session *session = prober->session;
	bool forked = letter->request == REQUEST_FORKED;
	struct space *space = !forked || parent
				      ? space_create(prober, letter->pid, letter->pid, letter->arguments[0])
				      : NULL;
	if (!space) {
		session_notice(session, "a process is not probed: it is in another PID namespace, or its "
					"memory is closed to tare");
		return;
	}
	free(map_pointer(&prober->injected, letter->pid));
	map_remove(&prober->injected, letter->pid);
	space->process =
		follow_process(prober, letter->pid, forked ? parent->process : NULL, session_time(session));

	if (forked)
		space_copy_from_parent(space, parent);
}

// What can be learnt only while the process is there.
static void see_off(struct prober *prober, struct space *space, struct thread *thread)
{
	accounts_discover(prober);
	if (thread->process == space->process) {
		remember_stubs(space);
		accounts_describe(prober, space);
	}
	session_announce(prober->session, PROCESS_LEAVING, thread);
	if (thread->process == space->process)
		space->leaving_ticks = __builtin_ia32_rdtsc();
}

struct error *follow_exec(struct prober *prober, pid_t tid)
{
	struct rlimit limit;
	if (!prlimit(tid, RLIMIT_AS, NULL, &limit) &&
	    limit.rlim_cur / ADDRESS_SPACE_SHARE < AGENT_SIZE + BLOCK_SIZE)
		return error_new("its limit on address space leaves no room for the agent");
	TRY(trace_until_exec(tid));
	map_insert(&prober->traced, tid)->number = 0;
	return NULL;
}

// The file that an exec names, as tare can reach it.
static char *path_of_exec(const struct space *space, const struct letter *letter)
{
	char path[PATH_MAX] = "";
	if (pread(space->memory, path, sizeof(path) - 1, (off_t)letter->arguments[0]) <= 0)
		path[0] = '\0';
	return proc_path_at(letter->tid, (int)letter->arguments[1], path);
}

static enum answer prepare_exec(struct prober *prober, struct space *space, const struct letter *letter,
				struct thread *thread)
{
	see_off(prober, space, thread);
	scoped(mem) char *path = path_of_exec(space, letter);
	scoped(error) struct error *error = NULL;
	if (program_gains_privileges(path))
		error = error_new("it would lose its privileges");
	else if (!map_find(&prober->traced, letter->tid))
		error = follow_exec(prober, letter->tid);
	if (!error)
		return ANSWER_TRACING;
	scoped(mem) char *real = realpath(path, NULL);
	note_unprobed(prober, real ? real : path, error_message(error));
	return ANSWER_DONE;
}

// The thread is still in its mailbox's wait, so it is let go before it can run any of the program.
static void abandon_exec(struct prober *prober, struct space *space, pid_t tid)
{
	space->leaving_ticks = 0;
	if (map_find(&prober->traced, tid))
		trace_release(tid);
	map_remove(&prober->traced, tid);
}

static enum answer answer_space(struct prober *prober, struct space *space, struct letter *letter)
{
	struct session *session = prober->session;
	struct thread *thread = follow_thread(prober, space, letter->pid, letter->tid, session_time(session));
	if (space->inner_pid != space->process->pid && letter->request == REQUEST_EXEC)
		return ANSWER_DONE; // The new program could not reach the shared file.
	letter->tid = thread->tid;
	switch (letter->request) {
	case REQUEST_LOADED:
		if (load_new_modules(prober, space, letter) == ANSWER_MAP)
			return ANSWER_MAP;
		session_announce(session, space->announced ? MODULES_CHANGED : PROCESS_EXECUTED, thread);
		space->announced = true;
		break;
	case REQUEST_UNLOAD:
		session_announce(session, MODULES_CHANGED, thread);
		return unload_modules(prober, space, letter);
	case REQUEST_WRITABLE:
		withdraw_probes(prober, space,
				(struct address_range){ letter->arguments[0],
							(letter->arguments[0] + letter->arguments[1] + 4095) &
								-4096UL },
				"the program changes its code");
		break;
	case REQUEST_EXEC:
		return prepare_exec(prober, space, letter, thread);
	case REQUEST_EXEC_FAILED:
		abandon_exec(prober, space, letter->tid);
		break;
	case REQUEST_EXIT:
		see_off(prober, space, thread);
		break;
	case REQUEST_RETIRE:
		retire_space(prober, space);
		break;
	default:
		session_notice(session, "a process filters its system calls: threads, libraries and programs "
					"that it starts from then on are not followed");
	}
	return ANSWER_DONE;
}

// Adds the time from here to the end of the scope to the start-up time, which is outside the budget.
struct startup_timer {
	struct session *session;
	double began, began_cpu;
};

static struct startup_timer begin_startup(struct session *session)
{
	return (struct startup_timer){ session, clock_now(), clock_seconds(CLOCK_PROCESS_CPUTIME_ID) };
}

static void drop_startup(struct startup_timer *timer)
{
	timer->session->startup_s += clock_now() - timer->began;
	timer->session->startup_cpu_s += clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - timer->began_cpu;
}

enum answer follow_request(void *context, struct letter *letter)
{
	struct prober *prober = context;
	scoped(startup) __attribute__((unused)) struct startup_timer timer = begin_startup(prober->session);
	struct space *space = map_pointer(&prober->spaces_by_id, letter->space);
	if (letter->pid <= 0 || letter->tid <= 0)
		return ANSWER_DONE;
	if (letter->request == REQUEST_START || letter->request == REQUEST_FORKED)
		start_space(prober, letter, space);
	else if (space && space->memory >= 0)
		return answer_space(prober, space, letter);
	return ANSWER_DONE;
}

void follow_trace_event(void *context, pid_t tid, int status)
{
	struct prober *prober = context;
	if (!WIFSTOPPED(status)) {
		map_remove(&prober->traced, tid);
		return;
	}
	pid_t origin = traced_exec_origin(tid, status);
	if (!origin) {
		trace_resume(tid, status, map_find(&prober->traced, tid) != NULL);
		return;
	}
	scoped(startup) __attribute__((unused)) struct startup_timer timer = begin_startup(prober->session);
	map_remove(&prober->traced, origin);
	struct space *old = map_pointer(&prober->spaces_by_pid, tid);
	if (old)
		space_end(prober, old);
	accounts_end_process(prober, tid);
	session_announce_exec(prober->session, tid);
	scoped(mem) char *program = proc_executable(tid) ?: estrdup("a program");
	scoped(error) struct error *error = inject_agent(tid, &prober->agent, prober->host.memory.path);
	if (error) {
		note_unprobed(prober, program, error_message(error));
	} else {
		free(map_pointer(&prober->injected, tid));
		map_insert(&prober->injected, tid)->pointer = take(program);
	}
}
