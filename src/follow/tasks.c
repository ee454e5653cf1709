#include "follow/tasks.h"

#include <string.h>

#include "launch/proc.h"
#include "profile/rank.h"

static void *allocate(struct tasks *tasks, size_t size)
{
	return *vec_push(&tasks->allocations, ecalloc(1, size));
}

// With the ring full, it is left alone.
static void spare(struct spare_tasks *spares, void *task)
{
	if (spares->ended - spares->reused < COUNT_OF(spares->tasks))
		spares->tasks[spares->ended++ % COUNT_OF(spares->tasks)] = task;
}

// NULL unless one has ended long ago: a late event of it must still find it.
static void *reuse(struct spare_tasks *spares)
{
	bool has_old = spares->ended - spares->reused > COUNT_OF(spares->tasks) / 2;
	return has_old ? spares->tasks[spares->reused++ % COUNT_OF(spares->tasks)] : NULL;
}

static struct thread *new_thread(struct tasks *tasks, bool is_pooled)
{
	struct thread *old = is_pooled ? reuse(&tasks->spare_threads) : NULL;
	if (old && tasks_find_thread(tasks, old->tid) == old)
		map_remove(&tasks->threads, old->tid);
	return old ?: allocate(tasks, sizeof(*old));
}

static int64_t pooled_process(struct tasks *tasks)
{
	if (!tasks->pooled_process)
		tasks->pooled_process = profile_write(
			tasks->profile,
			"INSERT INTO process (run, command, members) VALUES (?, '(others)', 0)", tasks->run);
	return tasks->pooled_process;
}

int64_t tasks_pooled_thread(struct tasks *tasks)
{
	if (!tasks->pooled_thread)
		tasks->pooled_thread =
			profile_write(tasks->profile,
				      "INSERT INTO thread (process, name, members) VALUES (?, '(others)', 0)",
				      pooled_process(tasks));
	return tasks->pooled_thread;
}

void tasks_pool_threads(struct tasks *tasks, uint32_t count)
{
	profile_write(tasks->profile, "UPDATE thread SET members = members + ? WHERE id = ?", count,
		      tasks_pooled_thread(tasks));
}

struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, pid_t tid, double time)
{
	struct thread *previous = tasks_find_thread(tasks, tid);
	if (previous)
		tasks_end_thread(tasks, previous, time);
	bool is_pooled = process->pooled || (tid != process->pid && tasks->thread_rows >= MOST_THREAD_ROWS);
	struct thread *thread = new_thread(tasks, is_pooled);
	*thread = (struct thread){ .tid = tid,
				   .process = process,
				   .start_s = time,
				   .first_clocks.time = time,
				   .pooled = is_pooled };
	if (thread->pooled) {
		thread->id = tasks_pooled_thread(tasks);
		tasks_pool_threads(tasks, 1);
	} else {
		thread->id = profile_write(tasks->profile,
					   "INSERT INTO thread (process, tid, start_s) VALUES (?, ?, ?)",
					   process->id, tid, time);
		tasks->thread_rows++;
		process->open_rows++;
	}
	map_insert(&tasks->threads, tid)->pointer = thread;
	if (tasks->on_thread)
		tasks->on_thread(tasks->context, thread);
	return thread;
}

struct process *tasks_add_process(struct tasks *tasks, pid_t pid, struct process *parent, double time)
{
	struct thread *previous = tasks_find_thread(tasks, pid);
	if (previous && previous->process->pid == pid)
		tasks_end_process(tasks, previous->process, time);
	bool is_pooled = tasks->process_rows >= MOST_PROCESS_ROWS;
	struct process *process =
		(is_pooled ? reuse(&tasks->spare_processes) : NULL) ?: allocate(tasks, sizeof(*process));
	*process = (struct process){ .pid = pid, .parent = parent, .pooled = is_pooled };
	if (process->pooled) {
		process->id = pooled_process(tasks);
		profile_write(tasks->profile, "UPDATE process SET members = members + 1 WHERE id = ?",
			      process->id);
	} else {
		process->id =
			profile_write(tasks->profile,
				      "INSERT INTO process (run, parent, pid, start_s, command, rank) "
				      "VALUES (?1, ?2, ?3, ?4, (SELECT command FROM process WHERE id = ?2), "
				      "(SELECT rank FROM process WHERE id = ?2))",
				      tasks->run, sql_id(parent ? parent->id : 0), pid, time);
		tasks->process_rows++;
	}
	process->main_thread = tasks_add_thread(tasks, process, pid, time);
	vec_push(&tasks->running, process);
	return process;
}

void tasks_add_running(struct tasks *tasks, struct process *process)
{
	process->cpu_before_s = proc_cpu_seconds(process->pid);
	scoped(vec) pids_t tids = proc_threads(process->pid);
	vec_each (tid, &tids)
		tasks_thread(tasks, process->pid, *tid, 0)->cpu_before_s =
			scheduler_clocks_of(process->pid, *tid).on_cpu_s;
	scoped(vec) pids_t children = proc_children(process->pid);
	vec_each (pid, &children)
		if (proc_is_running(*pid)) {
			struct process *child = tasks_add_process(tasks, *pid, process, 0);
			tasks_describe_process(tasks, child);
			tasks_add_running(tasks, child);
		}
}

struct thread *tasks_find_thread(const struct tasks *tasks, pid_t tid)
{
	return map_pointer(&tasks->threads, tid);
}

// A sampler that joins late finds threads that were there before. Any source may know of an earlier moment.
static void backdate(struct tasks *tasks, struct thread *thread, double time)
{
	if (thread->pooled || !(time > 0 && time < thread->start_s))
		return;
	thread->start_s = time;
	profile_write(tasks->profile, "UPDATE thread SET start_s = ? WHERE id = ?", time, thread->id);
	if (thread == thread->process->main_thread)
		profile_write(tasks->profile, "UPDATE process SET start_s = ? WHERE id = ?", time,
			      thread->process->id);
	else
		backdate(tasks, thread->process->main_thread, time);
}

struct thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid, double time)
{
	struct thread *thread = tasks_find_thread(tasks, tid);
	if (thread && thread->process->pid == pid) {
		backdate(tasks, thread, time);
		return thread;
	}
	struct thread *leader = tasks_find_thread(tasks, pid);
	struct process *process = leader && leader->process->pid == pid
					  ? leader->process
					  : tasks_add_process(tasks, pid, NULL, time);
	return tid == pid ? process->main_thread : tasks_add_thread(tasks, process, tid, time);
}

// Only a launch that began under tare counts. If tare is itself a rank, its run says so.
void tasks_note_rank(struct tasks *tasks, const struct process *process)
{
	if (process->pooled)
		return;
	struct rank rank = rank_of_process(process->pid);
	if (!rank.launcher)
		return;
	struct rank own = rank_of_self();
	// One that has ended meanwhile may have lost the ancestors that tell its launch.
	if (own.launcher && (!strcmp(own.launch, rank.launch) || !proc_is_running(process->pid)))
		return;
	profile_write(tasks->profile, "UPDATE process SET rank = ? WHERE id = ?", rank.number, process->id);
	profile_add_job(tasks->profile, tasks->run, &rank);
}

void tasks_set_command(struct tasks *tasks, const struct process *process, const char *command)
{
	if (command && !process->pooled)
		profile_write(tasks->profile, "UPDATE process SET command = substr(?, 1, 1000) WHERE id = ?",
			      command, process->id);
}

void tasks_describe_process(struct tasks *tasks, const struct process *process)
{
	scoped(mem) char *command = process->pooled ? NULL : proc_command(process->pid);
	tasks_set_command(tasks, process, command);
	if (command)
		tasks_note_rank(tasks, process);
}

void tasks_note_failure(struct tasks *tasks, const struct process *process, int exit_status)
{
	if (exit_status)
		profile_write(tasks->profile, "REPLACE INTO process_failure VALUES (?, ?)", process->id,
			      exit_status);
}

void tasks_name_thread(struct tasks *tasks, const struct thread *thread, const char *name)
{
	if (!thread->pooled)
		profile_write(tasks->profile, "UPDATE thread SET name = ? WHERE id = ?", name, thread->id);
}

void tasks_end_thread(struct tasks *tasks, struct thread *thread, double time)
{
	if (thread->ended)
		return;
	thread->ended = true;
	thread->end_s = time;
	thread->process->open_rows -= !thread->pooled;
	if (thread->pooled && thread != thread->process->main_thread)
		spare(&tasks->spare_threads, thread);
	profile_write(tasks->profile,
		      "UPDATE thread SET end_s = ?, cpu_s = nullif(coalesce(cpu_s, 0) + ?, 0) WHERE id = ?",
		      time, thread_cpu_seconds(thread), thread->id);
}

void tasks_end_process(struct tasks *tasks, struct process *process, double time)
{
	if (process->ended)
		return;
	process->ended = true;
	process->end_s = time;
	profile_write(tasks->profile,
		      "UPDATE process SET end_s = ?, cpu_s = nullif(coalesce(cpu_s, 0) + ?, 0) WHERE id = ?",
		      time, process->cpu_s, process->id);
	tasks_end_thread(tasks, process->main_thread, time);
	if (process->pooled) {
		spare(&tasks->spare_processes, process);
		spare(&tasks->spare_threads, process->main_thread);
	}
	if (process->open_rows)
		profile_write(tasks->profile,
			      "UPDATE thread SET end_s = ? WHERE process = ? AND end_s IS NULL", time,
			      process->id);
	for (size_t i = 0; i < tasks->running.count; i++)
		if (tasks->running.items[i] == process)
			vec_swap_remove(&tasks->running, i);
}

void drop_tasks(struct tasks *tasks)
{
	vec_each (allocation, &tasks->allocations)
		free(*allocation);
	vec_free(&tasks->allocations);
	vec_free(&tasks->running);
	drop_map(&tasks->threads);
}
