#include "simulate/census.h"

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
static struct traced_code *find_image(struct census *census, uint32_t id)
{
	if (!map_find(&census->images, id))
		map_insert(&census->images, id)->pointer = traced_code_create(census->model, census->fd, id);
	return map_pointer(&census->images, id);
}

static void leave_image(struct census *census, struct traced_code *code, struct ended *ended)
{
	if (code && --code->processes == 0) {
		map_find(&census->images, code->id)->pointer = NULL;
		vec_push(&ended->images, code);
	}
}

static void end_thread(struct thread *thread, struct ended *ended)
{
	vec_push(&ended->threads, thread->states);
	free(thread);
}

void census_end_process(struct census *census, uint32_t id, struct ended *ended)
{
	struct process *process = map_pointer(&census->processes, id);
	if (!process)
		return;
	map_remove(&census->processes, id);
	map_each (thread, &process->threads)
		end_thread(thread->pointer, ended);
	drop_map(&process->threads);
	vec_push(&ended->processes, process->states);
	leave_image(census, process->code, ended);
	free(process);
}

static struct process *find_process(struct census *census, uint32_t id)
{
	struct map_entry *entry = map_insert(&census->processes, id);
	if (!entry->pointer) {
		struct process *process = entry->pointer = ecalloc(1, sizeof(*process));
		process->states = states_create(census->model, SCOPE_PROCESS);
		census->process_count++;
	}
	return entry->pointer;
}

static struct thread *find_thread(struct census *census, struct process *process, uint32_t id)
{
	struct map_entry *entry = map_insert(&process->threads, id);
	if (!entry->pointer) {
		struct thread *thread = entry->pointer = ecalloc(1, sizeof(*thread));
		thread->states = states_create(census->model, SCOPE_THREAD);
		thread->windows.random = id;
		census->thread_count++;
	}
	return entry->pointer;
}

bool census_admit(struct census *census, const struct cache_origin *origin, struct owners *owners,
		  struct ended *ended)
{
	// To users, an exec makes no new process or thread.
	if (map_find(&census->processes, origin->replaces)) {
		census->process_count--;
		census->thread_count--;
		census_end_process(census, origin->replaces, ended);
	}
	struct traced_code *code = find_image(census, origin->image);
	if (!code)
		return false;
	struct process *process = find_process(census, origin->process);
	process->pid = origin->pid > 0 ? origin->pid : process->pid;
	if (!process->code || process->code->id < code->id) {
		leave_image(census, process->code, ended);
		process->code = code;
		code->processes++;
	}
	*owners = (struct owners){ .process = process->states, .code = code };
	if (origin->flags & CACHE_PROCESS_ENDS) {
		census_end_process(census, origin->process, ended);
		return false;
	}
	struct thread *thread = find_thread(census, process, origin->thread);
	owners->thread = thread->states;
	owners->windows = origin->flags & CACHE_THREAD_ENDS ? NULL : &thread->windows;
	if (origin->flags & CACHE_THREAD_ENDS) {
		map_remove(&process->threads, origin->thread);
		end_thread(thread, ended);
	}
	return true;
}

known_processes_t census_list(const struct census *census)
{
	known_processes_t known = { 0 };
	map_each (entry, &census->processes) {
		const struct process *process = entry->pointer;
		if (process->pid)
			vec_push(&known, { entry->key, process->pid });
	}
	return known;
}

void census_release(struct census *census, struct ended *ended)
{
	vec_each (thread, &ended->threads)
		states_destroy(thread, census->model, SCOPE_THREAD);
	vec_each (process, &ended->processes)
		states_destroy(process, census->model, SCOPE_PROCESS);
	vec_each (code, &ended->images)
		vec_push(&census->finished, *code);
	vec_free(&ended->threads);
	vec_free(&ended->processes);
	vec_free(&ended->images);
}

void census_destroy(struct census *census)
{
	struct ended ended = { 0 };
	map_each (entry, &census->images) { // Their processes may live on, and need them.
		struct traced_code *code = entry->pointer;
		if (code) {
			code->processes++;
			vec_push(&ended.images, code);
		}
	}
	for (const struct map_entry *entry; (entry = map_next(&census->processes, NULL));)
		census_end_process(census, entry->key, &ended);
	census_release(census, &ended);
	vec_each (code, &census->finished)
		traced_code_destroy(*code, census->model);
	vec_free(&census->finished);
	drop_map(&census->processes);
	drop_map(&census->images);
}
