#include "collect/session_run.h"

#include <math.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/monitor.h"
#include "follow/follower_run.h"
#include "launch/running.h"
#include "profile/names.h"
#include "profile/sources.h"

// The heartbeat slows as the run grows long.
#define FASTEST_BEAT_S 0.005
#define SLOWEST_BEAT_S 0.05
#define SAVE_EVERY_S 1.5

static void announce_thread(void *context, struct thread *thread)
{
	EACH_SOURCE_DO((struct session *)context, thread_added, thread);
}

static void on_events(void *session)
{
	session_drain_events(session);
}

static void at_exec(void *context, pid_t pid)
{
	EACH_SOURCE_DO((struct session *)context, at_exec, pid);
}

// Beats and saves visit every thread, if only in the kernel's sum of a process's clock.
static double stretch(const struct session *session)
{
	enum { USUAL_THREADS = 250 };
	double threads = 0;
	vec_each (process, &session->tasks.running)
		threads += (*process)->open_rows;
	return fmax(threads / USUAL_THREADS, 1);
}

static void beat(void *context)
{
	struct session *session = context;
	double began = clock_own_cpu();
	session_drain_events(session);
	monitor_beat(session);
	EACH_SOURCE_DO(session, beat);
	double now = session_time(session);
	monitor_close_beat(session, now);
	// Under a share, the sources make room for the beats. A cap runs out.
	double rest = isfinite(session->budget.cap)
			      ? budget_rest_after(&session->budget, clock_own_cpu() - began, now)
			      : 0;
	session->heartbeat.due =
		clock_now() +
		fmax(fmin(fmax(now / 2, FASTEST_BEAT_S), SLOWEST_BEAT_S * stretch(session)), rest);
}

static void flush(struct session *session, bool last)
{
	EACH_SOURCE_DO(session, flush, last);
	monitor_write(session, last);
}

static void save(void *context)
{
	struct session *session = context;
	double began = clock_own_cpu();
	flush(session, false);
	scoped(error) struct error *error = output_update(&session->output, session->profile);
	if (error)
		session_notice(session, "%s; trying again until the program ends", error_message(error));
	else if (session->on_save)
		session->on_save(session->save_context, session->output.path);
	double rest = budget_rest_after(&session->budget, clock_own_cpu() - began, session_time(session));
	session->saving.due = clock_now() + fmax(rest, SAVE_EVERY_S * stretch(session));
}

static void *record(void *context)
{
	struct session *session = context;
	while (!__atomic_load_n(&session->is_over, __ATOMIC_ACQUIRE))
		loop_turn(&session->loop);
	return NULL;
}

static bool is_any_running(const pids_t *pids)
{
	vec_each (pid, pids)
		if (proc_is_running(*pid))
			return true;
	return false;
}

// A process that tare attached to is not its child.
static void watch_attached(void *context)
{
	struct session *session = context;
	const struct record_options *options = session->options;
	double left =
		options->duration > 0 ? options->delay + options->duration - session_time(session) : INFINITY;
	session->child.ended |= left <= 0 || !is_any_running(&session->follower.roots);
	session->watching.due = clock_now() + fmin(left, SLOWEST_BEAT_S);
}

static void init_budget(struct budget *budget, const struct record_options *options)
{
	bool capped = !isnan(options->max_cost);
	double share = !isnan(options->budget) ? options->budget : capped ? INFINITY : DEFAULT_BUDGET;
	budget_init(budget, share, capped ? options->max_cost : INFINITY);
}

static struct error *open_sources(struct session *session)
{
	for (const struct source *const *source = sources; *source; source++) {
		void *state = NULL;
		struct error *error = (*source)->open(session, &state);
		LOG("session", "the source %s %s", (*source)->name, state ? "is open" : "has nothing to do");
		if (state)
			vec_push(&session->active, { *source, state });
		TRY(error);
	}
	return NULL;
}

static void set_up_follower(struct session *session)
{
	struct follower *follower = &session->follower;
	follower->loop = &session->main_loop;
	follower->budget = &session->budget;
	follower->modules = &session->modules;
	follower->origin = &session->origin;
	follower->cores = session->cores.count;
	follower->at_exec = at_exec;
	follower->exec_context = session;
	session->budget.follows_all =
		session->options->includes.count || !budget_is_limited(&session->budget);
}

static struct error *attach_sources(struct session *session)
{
	struct tasks *tasks = &session->tasks;
	vec_each (pid, &session->follower.roots) {
		struct process *process =
			*pid == session->root->pid ? session->root : tasks_add_process(tasks, *pid, NULL, 0);
		if (process != session->root)
			tasks_describe_process(tasks, process);
		else
			tasks_note_rank(tasks, process);
		tasks_add_running(tasks, process);
	}
	vec_each (active, &session->active)
		TRY(active->source->attach ? active->source->attach(active->state) : NULL);
	return NULL;
}

// Planning the first modules and getting the sources ready go on side by side.
static struct error *take_hold(struct session *session)
{
	struct follower *follower = &session->follower;
	pid_t pid = session->options->pid;
	LOG("session", "the program is forked");
	if (!follower->client.context)
		return attach_sources(session);
	scoped(error) struct error *refusal =
		follower_open(follower, pid ? NULL : session->program.executable);
	if (pid)
		refusal = refusal ?: follower_attach(follower, &session->child);
	TRY(attach_sources(session));
	if (!pid)
		refusal = refusal ?: follower_start(follower, &session->child);
	if (refusal)
		session_notice(session, "functions are not probed: %s; see 'tare doctor'",
			       error_message(refusal));
	return NULL;
}

struct error *session_open(struct session *session, const struct record_options *options,
			   char *const *command, void (*show_notice)(const char *message))
{
	// tare has been at work since it was executed.
	*session = (struct session){ options, show_notice, .origin = clock_now() - clock_own_cpu() };
	scoped(strings) strings_t refusals = { 0 };
	TRY(options->pid ? running_choose(&options->pids, &session->follower.roots, &refusals)
			 : program_find(command[0], &session->program));
	pid_t attached = options->pid ? session->follower.roots.items[0] : 0;
	if (attached)
		session->program = program_of_process(attached);
	TRY(profile_create(&session->profile));
	scoped(mem) char *command_line =
		(attached ? proc_command(attached) : NULL) ?: text_shell_words(command);
	session->run = profile_add_run(session->profile, "record", command_line);
	vec_each (refusal, &refusals)
		session_notice(session, "left out: %s", *refusal);
	session->tasks = (struct tasks){ session->profile, session->run, announce_thread, session };
	session->modules = (struct modules){ .profile = session->profile };
	unwinder_init(&session->unwinder, &session->modules,
		      options->pid ? 0 : clock_seconds(CLOCK_REALTIME));
	session->unwinder.shows_interpreter = options->shows_interpreter;
	session->unwinder.stacks.inlining = (struct inlining){ session->profile, options->keep_source };
	for (char *const *word = command; *word; word++)
		vec_push(&session->arguments, estrdup(*word));
	session->environment = environment_inherit();
	if (!options->pid)
		session->mentions = mentions_read(&session->program, command);
	cores_find(&session->cores, 0);
	session->monitor = monitor_create();
	init_budget(&session->budget, options);
	set_up_follower(session);
	TRY(event_queue_open(&session->follower.events));
	TRY(open_sources(session));
	vec_push(&session->arguments, NULL);
	TRY(options->pid ? child_stand_in(&session->child, &session->main_loop)
			 : child_create(&session->child, &session->main_loop, session->program.path,
					session->arguments.items, &session->environment));
	pid_t pid = attached ?: session->child.pid;
	TRY(output_init(&session->output, options->output, pid));
	session->root = tasks_add_process(&session->tasks, pid, NULL, 0);
	profile_write(session->profile, "UPDATE process SET command = ? WHERE id = ?", command_line,
		      session->root->id);
	if (options->pid)
		session->origin = clock_now();
	return take_hold(session);
}

// Gives when it ended in `*ended_at`.
static struct error *follow_to_end(struct session *session, double *ended_at)
{
	if (session->options->pid) {
		session->watching = (struct timer){ clock_now(), watch_attached, session };
		loop_add_timer(&session->main_loop, &session->watching);
	} else {
		LOG("session", "the program starts");
		budget_charge(&session->budget, COST_START, exactly(session_time(session)));
		TRY(error_wrap(child_release(&session->child), "cannot run %s", session->program.path));
	}
	while (!session->child.ended)
		loop_turn(&session->main_loop);
	*ended_at = session_time(session);
	return NULL;
}

// Of all files that have a line in the profile. Room is limited, so the hottest come first.
static void keep_sources(struct session *session)
{
	if (!profile_write(session->profile, "SELECT count(*) FROM source_file"))
		session_notice(session,
			       "--source kept nothing: nothing was seen in code that was built with -g");
	scoped(error) struct error *error =
		profile_keep_sources(session->profile, session->run,
				     "SELECT id FROM source_file LEFT JOIN (SELECT file AS id, self_s FROM "
				     "sample_line WHERE run = ?1 "
				     "UNION ALL SELECT file, native_s FROM calling_line) USING (id) GROUP BY "
				     "id ORDER BY total(self_s) DESC");
	if (error)
		session_notice(session, "cannot keep the source text: %s", error_message(error));
}

struct error *session_run(struct session *session)
{
	monitor_start(session);
	session_announce(session, PROCESS_STARTED, session->root->main_thread);
	session->heartbeat = (struct timer){ clock_now() + FASTEST_BEAT_S, beat, session };
	session->saving = (struct timer){ clock_now() + SAVE_EVERY_S / 3, save, session };
	loop_add_timer(&session->loop, &session->heartbeat);
	loop_add_timer(&session->loop, &session->saving);
	loop_watch(&session->loop, session->follower.events.wakeup, on_events, session);
	pthread_t recorder;
	int errnum = thread_start(&recorder, record, session);
	if (errnum)
		return error_os(errnum, "start a thread");
	double ended_at = 0;
	struct error *error = follow_to_end(session, &ended_at);
	LOG("session", "the program has ended");
	follower_stop(&session->follower);
	if (session->options->pid) // Its threads' clocks have gone on while the probes came out.
		ended_at = session_time(session);
	__atomic_store_n(&session->is_over, true, __ATOMIC_RELEASE);
	eventfd_write(session->follower.events.wakeup, 1);
	pthread_join(recorder, NULL);
	TRY(error);

	session->ended_at = ended_at;
	session_drain_events(session);
	session_announce(session, PROCESS_ENDED, session->root->main_thread);
	beat(session);
	while (session->tasks.running.count)
		session_announce(session, PROCESS_ENDED, session->tasks.running.items[0]->main_thread);
	flush(session, true);
	if (session->options->keep_source)
		keep_sources(session);
	LOG("session", "the profile is complete");
	return NULL;
}

void drop_session(struct session *session)
{
	follower_stop(&session->follower);
	EACH_SOURCE_DO(session, close);
	vec_free(&session->active);
	vec_free(&session->counters);
	session->child.on_trace_event = NULL;
	drop_follower(&session->follower);
	child_destroy(&session->child);
	drop_loop(&session->loop);
	drop_loop(&session->main_loop);
	free(take(session->monitor));
	drop_cores(&session->cores);
	drop_unwinder(&session->unwinder);
	drop_modules(&session->modules);
	drop_tasks(&session->tasks);
	drop_output(&session->output);
	profile_close(take(session->profile));
	drop_strings(&session->arguments);
	drop_strings(&session->environment);
	drop_mentions(&session->mentions);
	drop_program(&session->program);
	error_free(take(session->failure));
}
