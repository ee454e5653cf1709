#include "simulate/task_table.h"

struct thread {
	struct states states;
	struct windows windows;
};

struct process {
	pid_t pid;
	struct states states;
	struct traced_code *code;
	struct map threads;
};

// An image that has ended keeps an empty entry, so that a late chunk cannot bring it back.
static struct traced_code *find_image(struct task_table *tasks, uint32_t id)
{
	if (!map_find(&tasks->images, id))
		map_insert(&tasks->images, id)->pointer = traced_code_create(tasks->model, tasks->fd, id);
	return map_pointer(&tasks->images, id);
}

static void leave_image(struct task_table *tasks, struct traced_code *code, struct ended *ended)
{
	if (code && --code->processes == 0) {
		map_find(&tasks->images, code->id)->pointer = NULL;
		vec_push(&ended->images, code);
	}
}

static void end_thread(struct thread *thread, struct ended *ended)
{
	vec_push(&ended->threads, thread->states);
	free(thread);
}

void task_table_end_process(struct task_table *tasks, uint32_t id, struct ended *ended)
{
	struct process *process = map_pointer(&tasks->processes, id);
	if (!process)
		return;
	map_remove(&tasks->processes, id);
	map_each (thread, &process->threads)
		end_thread(thread->pointer, ended);
	drop_map(&process->threads);
	vec_push(&ended->processes, process->states);
	leave_image(tasks, process->code, ended);
	free(process);
}

static struct process *find_process(struct task_table *tasks, uint32_t id)
{
	struct map_entry *entry = map_insert(&tasks->processes, id);
	if (!entry->pointer) {
		struct process *process = entry->pointer = ecalloc(1, sizeof(*process));
		process->states = states_create(tasks->model, SCOPE_PROCESS);
		tasks->process_count++;
	}
	return entry->pointer;
}

static struct thread *find_thread(struct task_table *tasks, struct process *process, uint32_t id)
{
	struct map_entry *entry = map_insert(&process->threads, id);
	if (!entry->pointer) {
		struct thread *thread = entry->pointer = ecalloc(1, sizeof(*thread));
		thread->states = states_create(tasks->model, SCOPE_THREAD);
		thread->windows.random = id;
		tasks->thread_count++;
	}
	return entry->pointer;
}

bool task_table_admit(struct task_table *tasks, const struct cache_origin *origin, struct owners *owners,
		      struct ended *ended)
{
	// To users, an exec makes no new process or thread.
	if (map_find(&tasks->processes, origin->replaces)) {
		tasks->process_count--;
		tasks->thread_count--;
		task_table_end_process(tasks, origin->replaces, ended);
	}
	struct traced_code *code = find_image(tasks, origin->image);
	if (!code)
		return false;
	struct process *process = find_process(tasks, origin->process);
	process->pid = origin->pid > 0 ? origin->pid : process->pid;
	if (!process->code || process->code->id < code->id) {
		leave_image(tasks, process->code, ended);
		process->code = code;
		code->processes++;
	}
	*owners = (struct owners){ .process = process->states, .code = code };
	if (origin->flags & CACHE_PROCESS_ENDS) {
		task_table_end_process(tasks, origin->process, ended);
		return false;
	}
	struct thread *thread = find_thread(tasks, process, origin->thread);
	owners->thread = thread->states;
	owners->windows = origin->flags & CACHE_THREAD_ENDS ? NULL : &thread->windows;
	if (origin->flags & CACHE_THREAD_ENDS) {
		map_remove(&process->threads, origin->thread);
		end_thread(thread, ended);
	}
	return true;
}

known_processes_t task_table_list(const struct task_table *tasks)
{
	known_processes_t known = { 0 };
	map_each (entry, &tasks->processes) {
		const struct process *process = entry->pointer;
		if (process->pid)
			vec_push(&known, { entry->key, process->pid });
	}
	return known;
}

void task_table_release(struct task_table *tasks, struct ended *ended)
{
	vec_each (thread, &ended->threads)
		states_destroy(thread, tasks->model, SCOPE_THREAD);
	vec_each (process, &ended->processes)
		states_destroy(process, tasks->model, SCOPE_PROCESS);
	vec_each (code, &ended->images)
		vec_push(&tasks->finished, *code);
	vec_free(&ended->threads);
	vec_free(&ended->processes);
	vec_free(&ended->images);
}

void task_table_destroy(struct task_table *tasks)
{
	struct ended ended = { 0 };
	map_each (entry, &tasks->images) { // Their processes may live on, and need them.
		struct traced_code *code = entry->pointer;
		if (code) {
			code->processes++;
			vec_push(&ended.images, code);
		}
	}
	for (const struct map_entry *entry; (entry = map_next(&tasks->processes, NULL));)
		task_table_end_process(tasks, entry->key, &ended);
	task_table_release(tasks, &ended);
	vec_each (code, &tasks->finished)
		traced_code_destroy(*code, tasks->model);
	vec_free(&tasks->finished);
	drop_map(&tasks->processes);
	drop_map(&tasks->images);
}
