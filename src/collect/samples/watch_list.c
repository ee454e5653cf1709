#include "collect/samples/watch_list.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define SEARCH_SHARE 0.005 // of a core
#define MOST_SEARCH_SHARE 0.02

enum { NEWCOMER_LOOKS = 16 }; // an update

void watched_tell(struct watched_process *process, pid_t tid, const char *name, struct stop_record record)
{
	struct watch_list *watched = process->watched;
	record.sample.pid = process->pid;
	record.sample.tid = tid;
	record.sample.time = record.sample.time ?: session_time(watched->session);
	snprintf(record.name, sizeof(record.name), "%s", name);
	if (record.kind == SEEN_STACK || watched->holds_all)
		stop_queue_add(&watched->queue, record);
	else
		drop_stop_record(&record);
}

// What the first search finds was there before.
static bool has_begun(const struct watch_list *watched)
{
	return watched->next_search > 0;
}

// What a thread has done so far is left out, unless it is new. Then it is at least as old as its clocks say.
static void add_thread(struct watched_process *process, pid_t tid, pid_t creator, bool is_new)
{
	struct watch_list *watched = process->watched;
	struct thread_state state;
	if (map_find(&watched->known, tid) || !thread_state_read(process->pid, tid, &state) ||
	    state.has_ended)
		return;
	map_insert(&watched->known, tid);
	struct scheduler_clocks clocks = { 0 };
	scoped(fd) int fd = scheduler_clocks_open(process->pid, tid);
	scheduler_clocks_read(fd, &clocks);
	vec_push(&process->threads,
		 { tid, .ran_at = clock_now(), .history.weighed_s = is_new ? 0 : clocks.on_cpu_s });
	double born = session_time(watched->session) - (is_new ? clocks.on_cpu_s + clocks.ready_s : 0);
	watched_tell(process, tid, "", (struct stop_record){ SEEN_TASK, { .time = fmax(born, 0) }, creator });
}

struct watched_process *watch_list_find(const struct watch_list *watched, pid_t pid)
{
	vec_each (process, &watched->processes)
		if ((*process)->pid == pid)
			return *process;
	return NULL;
}

static struct watched_process *add_process(struct watch_list *watched, pid_t pid, pid_t parent, bool is_new)
{
	struct watched_process *process = *vec_push(&watched->processes, ecalloc(1, sizeof(*process)));
	*process = (struct watched_process){ watched, pid };
	add_thread(process, pid, parent, is_new);
	return process;
}

static void add_threads(struct watched_process *process, bool are_new)
{
	scoped(vec) pids_t tids = proc_threads(process->pid);
	vec_each (tid, &tids)
		add_thread(process, *tid, process->pid, are_new);
}

void watched_set_python(struct watched_process *process, const struct python_runtime *runtime)
{
	if (process->python)
		drop_python_reader(process->python);
	free(take(process->python));
	if (runtime) {
		process->python = ecalloc(1, sizeof(*process->python));
		process->python->runtime = *runtime;
	}
}

struct watched_process *watch_list_add(struct watch_list *watched, pid_t pid)
{
	struct watched_process *process = add_process(watched, pid, 0, false);
	add_threads(process, false);
	return process;
}

static void add_child(struct watched_process *parent, pid_t pid)
{
	struct watch_list *watched = parent->watched;
	if (watch_list_find(watched, pid))
		return;
	struct thread_state state;
	bool is_python =
		parent->python && thread_state_read(pid, pid, &state) && state.layout == parent->layout;
	if (!is_python && !watched->holds_all)
		return;
	struct watched_process *child = add_process(watched, pid, parent->pid, has_begun(watched));
	if (is_python) {
		watched_set_python(child, &parent->python->runtime);
		child->layout = parent->layout;
	}
}

static void free_process(struct watched_process *process)
{
	vec_each (thread, &process->threads)
		map_remove(&process->watched->known, thread->tid);
	vec_free(&process->threads);
	drop_mappings(&process->mappings);
	watched_set_python(process, NULL);
	free(process);
}

static void search(struct watch_list *watched)
{
	double began = clock_own_cpu();
	for (size_t i = 0; i < watched->processes.count; i++) {
		struct watched_process *process = watched->processes.items[i];
		add_threads(process, has_begun(watched));
		scoped(vec) pids_t children = proc_children(process->pid);
		vec_each (child, &children)
			add_child(process, *child);
	}
	double cost = clock_own_cpu() - began;
	watched->next_search =
		clock_now() + fmax(fmin(cost / SEARCH_SHARE, RAREST_SEARCH_S), cost / MOST_SEARCH_SHARE);
}

// Ids are given out in order, so this finds most new threads long before a search would.
static void meet_newcomers(struct watch_list *watched)
{
	pid_t newest = thread_id_newest(), seen = watched->newest_id ?: newest;
	watched->newest_id = newest;
	for (pid_t id = MAX(seen, newest - NEWCOMER_LOOKS) + 1; id <= newest; id++) {
		struct thread_state state;
		if (!thread_state_read(id, id, &state) || state.has_ended)
			continue;
		struct watched_process *process = watch_list_find(
			watched, state.is_main ? state.parent : (pid_t)proc_status_number(id, "Tgid"));
		if (process && state.is_main)
			add_child(process, id);
		else if (process)
			add_thread(process, id, process->pid, true);
	}
}

void watch_list_hold_all(struct watch_list *watched)
{
	watched->holds_all = true;
	vec_each (process, &watched->session->tasks.running)
		vec_push(&watched->first_processes, (*process)->pid);
}

void watch_list_update(struct watch_list *watched)
{
	for (size_t i = watched->processes.count; i--;) {
		struct watched_process *process = watched->processes.items[i];
		bool is_wanted = watched->holds_all || process->python || process->visit.tid ||
				 clock_now() < process->deep_until;
		if (!is_wanted || (!process->threads.count && !proc_is_running(process->pid))) {
			free_process(process);
			vec_swap_remove(&watched->processes, i);
		}
	}
	vec_each (pid, &watched->first_processes)
		add_process(watched, *pid, 0, false);
	vec_free(&watched->first_processes);
	meet_newcomers(watched);
	if (clock_now() >= watched->next_search)
		search(watched);
}

void drop_watch_list(struct watch_list *watched)
{
	vec_each (process, &watched->processes)
		free_process(*process);
	vec_free(&watched->processes);
	drop_map(&watched->known);
	vec_free(&watched->first_processes);
	drop_stop_records(&watched->queue.records);
}

// LeakSanitizer traces its process at the exit, and ends it with an error if tare is doing so just then.
static bool has_leak_checker(struct session *session, pid_t pid, const struct mappings *mappings)
{
	static const char *const libraries[] = { "lib[al]san.so*", "libclang_rt.asan*", NULL };
	const struct module *program = NULL;
	vec_each (mapping, &mappings->list) {
		if (matches_any(base_name(mapping->path), libraries))
			return true;
		if (!program && mapping->executable)
			program = modules_find(&session->modules, pid, mapping);
	}
	return program && image_section_holds(program->image, ".dynstr", "__lsan_do_leak_check");
}

// The process may be gone before the recorder comes to its samples.
void watched_read_mappings(struct watched_process *process, pid_t tid)
{
	struct session *session = process->watched->session;
	drop_mappings(&process->mappings);
	error_free(proc_mappings(tid, &process->mappings));
	vec_each (mapping, &process->mappings.list)
		if (mapping->executable)
			watched_tell(process, tid, "",
				     (struct stop_record){ SEEN_MAPPING, .mapping = *mapping,
							   .bytes = estrdup(mapping->path) });
	process->traces_itself = has_leak_checker(session, process->pid, &process->mappings);
	if (process->traces_itself)
		follower_notice(&session->follower, "a program with LeakSanitizer is sampled only by perf "
						    "events, since it traces itself");
}

// Any of its threads may be the first to show that.
static void note_exec(struct watched_process *process)
{
	drop_mappings(&process->mappings);
	if (process->layout)
		watched_set_python(process, NULL);
	struct thread_state main_thread;
	if (thread_state_read(process->pid, process->pid, &main_thread))
		watched_tell(process, process->pid, main_thread.name, (struct stop_record){ SEEN_EXEC });
}

bool watched_review(struct watched_process *process, struct watched_thread *thread,
		    struct thread_state *state)
{
	if (!thread_state_read(process->pid, thread->tid, state) || state->has_ended) {
		watched_tell(process, thread->tid, "", (struct stop_record){ SEEN_END });
		map_remove(&process->watched->known, thread->tid);
		vec_swap_remove(&process->threads, thread - process->threads.items);
		return false;
	}
	if (!state->layout)
		return false;
	if (state->layout != process->layout)
		note_exec(process);
	if (strcmp(state->name, thread->name) != 0)
		watched_tell(process, thread->tid, state->name, (struct stop_record){ SEEN_NAME });
	process->layout = state->layout;
	strcpy(thread->name, state->name);
	return state->is_runnable;
}
