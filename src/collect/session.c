#include "collect/session.h"

#include <math.h>

#include "follow/follower_run.h"
#include "profile/names.h"

void session_notice(struct session *session, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	profile_tell(session->profile, session->run, session->show_notice, format, arguments);
	va_end(arguments);
}

void session_announce(struct session *session, enum task_event event, struct thread *thread)
{
	if (event == PROCESS_ENDED && thread->process->ended)
		return;
	struct process *process = thread->process;
	if (event == PROCESS_EXECUTED)
		unwinder_forget(&session->unwinder, process->pid);
	EACH_SOURCE_DO(session, task_event, event, thread);
	if (event == PROCESS_ENDED || event == MODULE_LEAVING)
		unwinder_forget(&session->unwinder, process->pid);
	if (event == PROCESS_ENDED)
		tasks_end_process(&session->tasks, process,
				  process->left_s > 0 && process != session->root
					  ? fmin(process->left_s, session_time(session))
					  : session_time(session));
}

void session_announce_sample(struct session *session, const struct sample *sample,
			     const struct call_stack *stack)
{
	EACH_SOURCE_DO(session, sampled, sample, stack);
}

void session_announce_look(struct session *session, const struct look *look)
{
	EACH_SOURCE_DO(session, looked, look);
}

int64_t session_find_allocator(struct session *session, const struct process *process, uint64_t address)
{
	vec_each (active, &session->active)
		if (active->source->find_allocator)
			return active->source->find_allocator(active->state, process, address);
	return 0;
}

struct call_stack session_walk(struct session *session, const struct sample *sample,
			       struct stack_frame room[static MOST_FRAMES])
{
	return walk_sample(&session->follower, unwinder_present_map(&session->unwinder, sample->pid), sample,
			   room);
}

int64_t session_find_wait(struct session *session, const struct thread *thread)
{
	vec_each (active, &session->active)
		if (active->source->find_wait)
			return active->source->find_wait(active->state, thread);
	return 0;
}

void session_catch_up(struct session *session)
{
	EACH_SOURCE_DO(session, catch_up);
}

static void handle_event(struct session *session, const struct follow_event *event)
{
	struct tasks *tasks = &session->tasks;
	const struct thread *known = tasks_find_thread(tasks, event->pid),
			    *parent = tasks_find_thread(tasks, event->parent);
	if (event->kind == PROCESS_ENDED) { // The sources hear of that once its last samples are in.
		if (known)
			tasks_note_failure(tasks, known->process, event->failure);
		return;
	}
	// The sampler may have told of it first, even of its end.
	bool is_known = known && known->process->pid == event->pid &&
			(!known->process->ended || known->process->end_s > event->time);
	if (event->kind == PROCESS_STARTED && !is_known)
		tasks_add_process(tasks, event->pid, parent ? parent->process : NULL, event->time);
	struct thread *thread = tasks_thread(tasks, event->pid, event->tid, event->time);
	struct process *process = thread->process;
	if (event->kind == PROCESS_EXECUTED) {
		tasks_set_command(tasks, process, event->text);
		tasks_note_rank(tasks, process);
	}
	tasks_note_failure(tasks, process, event->failure);
	if (!process->told_exit && (event->is_exit || event->time > process->left_s))
		process->left_s = event->kind == PROCESS_LEAVING ? event->time : 0;
	process->told_exit |= event->is_exit;
	process->cpu_s = fmax(process->cpu_s, event->cpu_s - process->cpu_before_s);
	session_announce(session, event->kind, thread);
}

void session_drain_events(struct session *session)
{
	scoped(follow_events) follow_events_t list = event_queue_take(&session->follower.events);
	vec_each (event, &list) {
		if (event->pid)
			handle_event(session, event);
		else
			session_notice(session, "%s", event->text);
		if (event->ticket)
			follower_acknowledge(&session->follower, event->ticket);
	}
}

double session_cpu_seconds(const struct session *session)
{
	double reaped = session->ended_at > 0 ? child_cpu_seconds(&session->child) : 0;
	double followed =
		1e-6 * (double)profile_write(session->profile, "SELECT 1e6 * total(cpu_s) FROM process");
	vec_each (process, &session->tasks.running)
		followed += (*process)->cpu_s;
	return fmax(reaped, followed);
}
