#include "validate/trial.h"

#include <math.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/signals.h"
#include "collect/counters/counting.h"
#include "launch/job_control.h"
#include "validate/process_list.h"

#define LATE_START_S 10.0 // for a tool that returns at once, and starts the program in the background
#define GRACE_S 1.0       // from a signal to SIGKILL
#define LOOK_EVERY_S 0.25 // for whether it has stopped, since another thread or process waits for it

// Places in `watched`. The rest are pidfds of the program's running starts, where the kernel gives those.
enum { CALLS, INTERRUPTS, FIRST_PROGRAM };

struct open_event {
	size_t gauge;
	int fd;
};

struct running {
	const struct trial *trial;
	struct outcome *outcome;
	struct supervisor supervisor;
	struct process_list processes;
	VEC(struct pollfd) watched;
	VEC(struct open_event) events;
	struct map roots; // processes that made the program's exec, and have not called exit
	int stopped_by;
	pid_t waker;
	double started_at, exited_at, ended_at, command_ended_at, stop_at;
};

static void drop_running(struct running *running)
{
	for (size_t i = FIRST_PROGRAM; i < running->watched.count; i++)
		drop_fd(&running->watched.items[i].fd);
	vec_each (event, &running->events)
		drop_fd(&event->fd);
	vec_free(&running->watched);
	vec_free(&running->events);
	drop_process_list(&running->processes);
	drop_map(&running->roots);
}

static bool pass_has(const struct trial *trial, enum gauge_kind kind)
{
	vec_each (gauge, &trial->gauges->list)
		if (gauge->kind == kind && gauge->pass == trial->pass)
			return true;
	return false;
}

static void start_counting(struct running *running, const struct held_call *exec)
{
	const struct gauges *gauges = running->trial->gauges;
	pid_t pid = process_list_admit(&running->processes, exec);
	map_insert(&running->roots, pid);
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (pidfd >= 0)
		vec_push(&running->watched, { .fd = pidfd, .events = POLLIN });
	vec_each (gauge, &gauges->list) {
		if (gauge->kind != GAUGE_PERF || gauge->pass != running->trial->pass)
			continue;
		struct event event = gauge->event;
		struct open_event *opened = vec_push(&running->events, { gauge - gauges->list.items, -1 });
		error_free(event_open(&event, exec->tid, COUNT_FROM_EXEC, &opened->fd));
	}
	if (!running->outcome->starts++)
		running->started_at = clock_now();
}

static void note_end(struct running *running, pid_t root, int status)
{
	struct outcome *outcome = running->outcome;
	map_remove(&running->roots, root);
	running->exited_at = clock_now();
	if (WIFEXITED(status)) {
		outcome->exits++;
		outcome->program_status = MAX(outcome->program_status, WEXITSTATUS(status));
	}
}

static void examine(struct running *running, const struct held_call *call)
{
	const struct subject *subject = running->trial->subject;
	pid_t member = process_list_note(&running->processes, call);
	bool is_end = call->kind == CALL_EXIT || call->kind == CALL_REAPED;
	if (member && is_end && map_find(&running->roots, member))
		note_end(running, member, call->status);
	else if (call->kind == CALL_PROGRAM_EXEC ||
		 (!member && call->kind == CALL_EXEC && subject_is_started_by(subject, call)))
		start_counting(running, call);
	else if (!running->outcome->starts)
		subject_guess(subject, call, &running->outcome->guess);
}

static void take_call(struct running *running)
{
	struct held_call call;
	if (!running->trial->holding->next(&running->supervisor, &call))
		return;
	if (running->trial->subject)
		examine(running, &call);
	running->trial->holding->release(&running->supervisor, &call);
}

// The tool may have moved the program to another process group.
static void stop(struct running *running, int signal)
{
	if (running->supervisor.pid)
		kill(-running->supervisor.pid, signal);
	for (size_t i = FIRST_PROGRAM; signal == SIGKILL && i < running->watched.count; i++)
		syscall(SYS_pidfd_send_signal, running->watched.items[i].fd, signal, NULL, 0);
	running->stop_at = clock_now() + GRACE_S;
}

static bool is_ignored(int signal)
{
	struct sigaction action;
	return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void take_signal(struct running *running, const struct signalfd_siginfo *info)
{
	struct outcome *outcome = running->outcome;
	int signal = (int)info->ssi_signo;
	if (signal_asks_to_end(signal) && !is_ignored(signal)) {
		stop(running, outcome->end == TRIAL_ENDED ? signal : SIGKILL);
		outcome->end = TRIAL_INTERRUPTED;
	} else if (running->supervisor.pid && signal != SIGCHLD &&
		   (!info->ssi_pid || (pid_t)info->ssi_pid != running->waker)) {
		kill(-running->supervisor.pid, signal);
		outcome->was_disturbed = true;
		outcome->was_paused |= signal_asks_to_stop(signal);
		running->stopped_by = signal_asks_to_stop(signal) ? signal : SIGSTOP;
	}
}

static void take_events(struct running *running)
{
	struct outcome *outcome = running->outcome;
	for (size_t i = running->watched.count; i-- > FIRST_PROGRAM;)
		if (running->watched.items[i].revents) {
			running->ended_at = clock_now();
			close(running->watched.items[i].fd);
			vec_swap_remove(&running->watched, i);
		}
	short calls = running->watched.items[CALLS].revents;
	if (calls & POLLIN)
		take_call(running);
	else if (calls)
		running->watched.items[CALLS].fd = -1;
	struct signalfd_siginfo signal;
	bool has_begun = running->supervisor.pid || running->supervisor.ended;
	if (running->watched.items[INTERRUPTS].revents && has_begun && signals_next(&signal)) {
		take_signal(running, &signal);
	} else if (clock_now() >= running->stop_at) {
		stop(running, outcome->end == TRIAL_ENDED ? SIGTERM : SIGKILL);
		outcome->end = outcome->end ?: TRIAL_OUT_OF_TIME;
	}
	if (running->supervisor.ended && running->command_ended_at == 0)
		running->command_ended_at = clock_now();
}

static bool is_over(const struct running *running)
{
	if (!running->supervisor.ended || running->watched.count > FIRST_PROGRAM)
		return false;
	const struct outcome *outcome = running->outcome;
	bool may_yet_start = running->trial->subject && !outcome->starts && !outcome->guess.likeness &&
			     outcome->end == TRIAL_ENDED && !running->supervisor.status &&
			     running->watched.items[CALLS].fd >= 0;
	return !may_yet_start || clock_now() > running->command_ended_at + LATE_START_S;
}

static double perf_value(const struct running *running, size_t gauge)
{
	double sum = 0;
	struct reading reading;
	vec_each (event, &running->events)
		if (event->gauge == gauge)
			sum += event_read(event->fd, &reading) && reading.enabled_ns &&
					       reading_is_exact(&reading)
				       ? (double)reading.count
				       : NAN;
	return sum;
}

static double gauge_value(const struct running *running, const struct gauge *gauge)
{
	const struct usage *usage = running->outcome->exits == running->outcome->starts
					    ? &running->processes.usage
					    : &(struct usage){ NAN, NAN, NAN, NAN };
	switch (gauge->kind) {
	case GAUGE_WALL_TIME:
		return (isnan(running->ended_at) ? running->exited_at : running->ended_at) -
		       running->started_at;
	case GAUGE_PEAK_MEMORY:
		return usage->peak_bytes;
	case GAUGE_PERF:
		return perf_value(running, gauge - running->trial->gauges->list.items);
	case GAUGE_CPU_TIME:
		return round(1e9 * usage->cpu_s);
	case GAUGE_FAULTS:
		return usage->faults;
	case GAUGE_SWITCHES:
		return usage->switches;
	default:
		return NAN;
	}
}

static void read_values(const struct running *running, double *values)
{
	const struct gauges *gauges = running->trial->gauges;
	vec_each (gauge, &gauges->list) {
		double value = gauge->pass == running->trial->pass ? gauge_value(running, gauge) : NAN;
		if (isnan(value))
			continue;
		if (gauge_counts_switches(gauge))
			value = fmax(value - (double)running->processes.holds, 0);
		values[gauge - gauges->list.items] = value;
	}
}

struct error *trial_run(const struct trial *trial, struct outcome *outcome, double *values)
{
	*outcome = (struct outcome){ 0 };
	scoped(running) struct running running = { .trial = trial,
						   .outcome = outcome,
						   .exited_at = NAN,
						   .ended_at = NAN,
						   .stopped_by = SIGSTOP,
						   .stop_at = trial->deadline };
	running.processes.counts_all = pass_has(trial, GAUGE_SWITCHES) || pass_has(trial, GAUGE_CPU_TIME) ||
				       pass_has(trial, GAUGE_FAULTS);
	signals_take_stops(true);
	TRY(trial->holding->start(&running.supervisor, &trial->launch));
	vec_push(&running.watched, { .fd = running.supervisor.calls, .events = POLLIN });
	vec_push(&running.watched, { .fd = trial->interrupts, .events = POLLIN });
	while (!is_over(&running)) {
		double patience = running.supervisor.ended
					  ? 0.1
					  : fmin(fmax(running.stop_at - clock_now(), 0), LOOK_EVERY_S);
		int events = poll(running.watched.items, running.watched.count, (int)ceil(1000 * patience));
		if (events >= 0)
			take_events(&running);
		if (!events && outcome->end == TRIAL_ENDED)
			running.waker = job_stop_beside(running.supervisor.pid, 'T', running.stopped_by);
	}
	signals_take_stops(false);
	if (outcome->end != TRIAL_ENDED)
		stop(&running, SIGKILL);
	else if (outcome->starts)
		read_values(&running, values);
	trial->holding->close(&running.supervisor);
	outcome->status = running.supervisor.status;
	outcome->was_disturbed |= running.supervisor.missed;
	return running.supervisor.errnum
		       ? error_os(running.supervisor.errnum, "cannot run %s", trial->launch.path)
		       : NULL;
}
