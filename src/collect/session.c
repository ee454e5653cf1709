#include "collect/session.h"

#include <math.h>
#include <sched.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/running.h"
#include "profile/names.h"

// The heartbeat starts fast, since every probe starts at its dearest level, and slows as the run grows long.
#define FASTEST_BEAT_S 0.005
#define SLOWEST_BEAT_S 0.05
#define SAVE_EVERY_S 1.5

// Calls a method of every active source that has it.
#define EACH_SOURCE_DO(session, method, ...)                                                                 \
	vec_each (active_, &(session)->active)                                                               \
		if (active_->source->method)                                                                 \
	active_->source->method(active_->state __VA_OPT__(, ) __VA_ARGS__)

void session_notice(struct session *session, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	scoped(mem) char *message = evformat(format, arguments);
	va_end(arguments);
	if (profile_add_notice(session->profile, session->run, message))
		session->show_notice(message);
}

// Since the recording began.
static double cpu_of(const struct session *session, const struct process *process)
{
	return proc_cpu_seconds(process->pid) - (process == session->root ? session->cpu_before : 0);
}

void session_announce_exec(struct session *session, pid_t pid)
{
	EACH_SOURCE_DO(session, at_exec, pid);
}

void session_announce(struct session *session, enum task_event event, struct thread *thread)
{
	struct process *process = thread->process;
	if (event == PROCESS_ENDED && process->ended)
		return;
	if (event == PROCESS_EXECUTED)
		tasks_describe_process(&session->tasks, process);
	if (event == PROCESS_LEAVING)
		process->cpu_s = fmax(process->cpu_s, cpu_of(session, process));
	EACH_SOURCE_DO(session, task_event, event, thread);
	if (event == PROCESS_ENDED)
		tasks_end_process(&session->tasks, process, session_time(session));
	if (event == THREAD_ENDED)
		tasks_end_thread(&session->tasks, thread, session_time(session));
}

void session_catch_up(struct session *session)
{
	EACH_SOURCE_DO(session, catch_up);
}

void *session_source_state(const struct session *session, const struct source *source)
{
	vec_each (active, &session->active)
		if (active->source == source)
			return active->state;
	return NULL;
}

static double own_cpu(const struct session *session)
{
	return clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - session->own_cpu_at_origin - session->startup_cpu_s;
}

// Also notices processes that died without a word.
static void poll_processes(struct session *session, double *cpu_since_beat)
{
	for (size_t i = session->tasks.running.count; i--;) {
		struct process *process = session->tasks.running.items[i];
		double cpu = cpu_of(session, process);
		if (cpu > process->cpu_s) {
			*cpu_since_beat += cpu - process->cpu_s;
			process->cpu_s = cpu;
		} else if (cpu == 0 && process != session->root) {
			session_announce(session, PROCESS_ENDED, process->main_thread);
		} else if (process == session->root && session->options->pid &&
			   !proc_is_running(process->pid)) {
			session->child.ended = true;
		}
	}
}

static bool machine_is_full(void)
{
	scoped(mem) char *load = NULL; // 0.52 0.58 0.59 3/467 12345
	error_free(file_read("/proc/loadavg", 256, &load, NULL));
	const char *slash = load ? strchr(load, '/') : NULL;
	const char *runnable = slash ? memrchr(load, ' ', slash - load) : NULL;
	return runnable && strtol(runnable, NULL, 10) > sysconf(_SC_NPROCESSORS_ONLN);
}

// Threads that keep waking each other leave a core only for moments. And a rank's spare cores may have other
// ranks on them, whose tares cost it as much as this one costs them.
static bool only_seems_idle(const struct session *session)
{
	return session->restless_threads >= session->cores ||
	       (session->output.rank.launcher && machine_is_full());
}

// With a core to spare, tare's own work costs the program nothing.
static void charge_own_cpu(struct session *session, double program_cpu, double span)
{
	double own = own_cpu(session) - session->own_cpu_at_beat;
	session->own_cpu_at_beat += own;
	bool wants_every_core = program_cpu > (session->cores - 0.85) * span;
	if (own > 0 && wants_every_core && program_cpu + own > (session->cores - 0.5) * span)
		budget_charge(&session->budget, COST_TARE, own / session->cores);
	else if (own > 0 && only_seems_idle(session))
		budget_charge(&session->budget, COST_TARE, own / fmax(program_cpu / span, 1));
}

static void beat(void *context)
{
	struct session *session = context;
	double now = session_time(session), program_cpu = 0;
	poll_processes(session, &program_cpu);
	charge_own_cpu(session, program_cpu, now - session->last_beat);
	EACH_SOURCE_DO(session, beat);
	double elapsed = fmax(now - session->startup_s, session->budget.elapsed);
	budget_close_beat(&session->budget, elapsed, now);
	session->last_beat = now;
	session->heartbeat.due =
		clock_now() + fmin(fmax((elapsed - session->hastened) / 4, FASTEST_BEAT_S), SLOWEST_BEAT_S);
}

void session_hasten(struct session *session)
{
	session->hastened = session->budget.elapsed;
	session->heartbeat.due = fmin(session->heartbeat.due, clock_now() + 2 * FASTEST_BEAT_S);
}

static double cpu_seconds(const struct session *session)
{
	double reaped = child_cpu_seconds(&session->child);
	double followed =
		1e-6 * (double)profile_write(session->profile, "SELECT 1e6 * total(cpu_s) FROM process");
	vec_each (process, &session->tasks.running)
		followed += (*process)->cpu_s;
	return fmax(reaped, followed);
}

static void write_overhead(struct session *session)
{
	const struct budget *budget = &session->budget;
	profile_write(session->profile, "DELETE FROM overhead");
	for (const struct cost_interval *at = budget->history; at < budget->history + budget->interval_count;
	     at++)
		for (int kind = 0; kind < COST_KINDS; kind++)
			if (at->added[kind] > 0)
				profile_write(session->profile, "INSERT INTO overhead VALUES (?, ?, ?, ?, ?)",
					      session->run, at->start, at->end, cost_names[kind],
					      at->added[kind]);
}

static void flush(struct session *session, bool last)
{
	double own = own_cpu(session);
	EACH_SOURCE_DO(session, flush, last);
	write_overhead(session);
	const struct budget *budget = &session->budget;
	profile_write(session->profile,
		      "UPDATE run SET exit_status = ?, complete = ?, wall_s = ?, cpu_s = ?, startup_s = ?, "
		      "added_s = ?, "
		      "budget_pct = ?, max_cost_s = ?, tare_cpu_s = ?, lost_records = ? WHERE id = ?",
		      sql_integer_if(session->child.ended && !session->options->pid,
				     shell_status(session->child.status)),
		      last, session_time(session), cpu_seconds(session), session->startup_s, budget->added,
		      isfinite(budget->share) ? 100 * budget->share : NAN,
		      isfinite(budget->cap) ? budget->cap : NAN, fmax(own, 0), session->lost_records,
		      session->run);
}

static void save(void *context)
{
	struct session *session = context;
	session->saving.due = clock_now() + SAVE_EVERY_S;
	flush(session, false);
	scoped(error) struct error *error = output_update(&session->output, session->profile);
	if (error)
		session_notice(session, "%s; trying again until the program ends", error_message(error));
}

static void leave(void *context)
{
	((struct session *)context)->child.ended = true;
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
		if (state)
			vec_push(&session->active, { *source, state });
		TRY(error);
	}
	return NULL;
}

struct error *session_open(struct session *session, const struct record_options *options,
			   char *const *command, void (*show_notice)(const char *message))
{
	*session = (struct session){ .options = options, .show_notice = show_notice };
	TRY(options->pid ? program_of_process(options->pid, &session->program)
			 : program_find(command[0], &session->program));
	TRY(profile_create(&session->profile));
	scoped(mem) char *command_line =
		(options->pid ? proc_command(options->pid) : NULL) ?: text_shell_words(command);
	session->run = profile_add_run(session->profile, "record", command_line);
	session->tasks = (struct tasks){ .profile = session->profile, .run = session->run };
	session->modules = (struct modules){ .profile = session->profile };
	for (char *const *word = command; *word; word++)
		vec_push(&session->arguments, estrdup(*word));
	session->environment = environment_inherit();
	cpu_set_t cpus;
	session->cores = sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
	init_budget(&session->budget, options);
	TRY(open_sources(session));
	vec_push(&session->arguments, NULL);
	TRY(options->pid ? child_stand_in(&session->child, &session->loop)
			 : child_create(&session->child, &session->loop, session->program.path,
					session->arguments.items, &session->environment));
	pid_t pid = options->pid ? options->pid : session->child.pid;
	TRY(output_init(&session->output, options->output, pid));
	session->root = tasks_add_process(&session->tasks, pid, NULL, 0);
	profile_write(session->profile, "UPDATE process SET command = ? WHERE id = ?", command_line,
		      session->root->id);
	vec_each (active, &session->active)
		TRY(active->source->attach ? active->source->attach(active->state) : NULL);
	return NULL;
}

struct error *session_run(struct session *session)
{
	if (session->origin == 0) // Attaching has started the clock already.
		session->origin = clock_now();
	session->own_cpu_at_origin = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
	session_announce(session, PROCESS_STARTED, session->root->main_thread);
	if (session->options->pid)
		session->cpu_before = proc_cpu_seconds(session->root->pid);
	else
		TRY(error_wrap(child_release(&session->child), "cannot run %s", session->program.path));
	session->heartbeat = (struct timer){ clock_now() + FASTEST_BEAT_S, beat, session };
	session->saving = (struct timer){ clock_now() + SAVE_EVERY_S / 3, save, session };
	loop_add_timer(&session->loop, &session->heartbeat);
	loop_add_timer(&session->loop, &session->saving);
	session->leaving = (struct timer){ .fire = leave, .context = session };
	if (session->options->duration > 0)
		session->leaving.due = clock_now() + session->options->delay + session->options->duration;
	loop_add_timer(&session->loop, &session->leaving);
	while (!session->child.ended)
		loop_turn(&session->loop);

	session->ended_at = session_time(session);
	session_announce(session, PROCESS_ENDED, session->root->main_thread);
	beat(session);
	while (session->tasks.running.count)
		session_announce(session, PROCESS_ENDED, session->tasks.running.items[0]->main_thread);
	flush(session, true);
	return NULL;
}

void drop_session(struct session *session)
{
	EACH_SOURCE_DO(session, close);
	vec_free(&session->active);
	vec_free(&session->counters);
	child_destroy(&session->child);
	drop_loop(&session->loop);
	drop_modules(&session->modules);
	drop_tasks(&session->tasks);
	drop_output(&session->output);
	profile_close(take(session->profile));
	drop_strings(&session->arguments);
	drop_strings(&session->environment);
	drop_program(&session->program);
	error_free(take(session->failure));
}
