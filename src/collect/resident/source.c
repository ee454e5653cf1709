// Each process's resident size: its peak, and how it changes. The heap's size is kept beside it.
#include <math.h>
#include <string.h>
#include <sys/resource.h>

#include "collect/session.h"

#define FIRST_STEP_S 0.02 // a process that ends sooner is read only as it leaves
#define OWN_SHARE 0.001   // of a core

enum { MOST_STEPS = 128, KIB = 1024 };

// The highest that was seen from one time to the next.
struct size_step {
	double end_s, resident, heap;
};

struct history {
	struct process *process;
	double start_s, step_s;
	VEC(struct size_step) steps;
	double peak, last_peak; // the kernel's starts anew at an exec
	bool has_executed;
	bool is_final, has_changed;
};

struct resident {
	struct session *session;
	struct map histories; // by process
	double next_reading;
	struct rusage own_at_fork;
};

static struct error *open_resident(struct session *session, void **state)
{
	struct resident *resident = *state = ecalloc(1, sizeof(*resident));
	resident->session = session;
	return NULL;
}

static struct error *attach(void *state)
{
	getrusage(RUSAGE_SELF, &((struct resident *)state)->own_at_fork);
	return NULL;
}

static struct history *history_of(struct resident *resident, struct process *process)
{
	struct map_entry *entry = map_insert(&resident->histories, (uintptr_t)process);
	if (!entry->pointer)
		*(struct history *)(entry->pointer = ecalloc(1, sizeof(struct history))) =
			(struct history){ process, process->main_thread->start_s, FIRST_STEP_S };
	return entry->pointer;
}

static struct size_step joined(struct size_step first, struct size_step second)
{
	return (struct size_step){ second.end_s, fmax(first.resident, second.resident),
				   fmax(first.heap, second.heap) };
}

static void add_step(struct history *history, struct size_step step)
{
	struct size_step *steps = history->steps.items;
	size_t count = history->steps.count;
	if (count && steps[count - 1].end_s - (count > 1 ? steps[count - 2].end_s : history->start_s) <
			     history->step_s) {
		steps[count - 1] = joined(steps[count - 1], step);
		return;
	}
	if (count == MOST_STEPS) {
		for (size_t i = 0; i < MOST_STEPS / 2; i++)
			steps[i] = joined(steps[2 * i], steps[2 * i + 1]);
		history->steps.count = MOST_STEPS / 2;
		history->step_s = (steps[MOST_STEPS / 2 - 1].end_s - history->start_s) / (MOST_STEPS / 2.0);
	}
	vec_push(&history->steps, step);
}

static double bytes_after(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;
	return line ? KIB * strtod(line + strlen(label), NULL) : NAN;
}

// The kernel keeps the peak, so one that came and went between two readings is not lost.
static void read_process(struct resident *resident, struct process *process, bool is_final)
{
	scoped(mem) char *status = proc_read(process->pid, "status", NULL);
	double peak = bytes_after(status, "\nVmHWM:"), size = bytes_after(status, "\nVmRSS:");
	if (isnan(peak))
		return;
	struct history *history = history_of(resident, process);
	bool has_risen =
		peak > history->last_peak && (history->steps.count || !resident->session->options->pid);
	history->peak = fmax(history->peak, history->last_peak = peak);
	history->is_final = is_final;
	history->has_changed = true;
	add_step(history, (struct size_step){ session_time(resident->session), has_risen ? peak : size,
					      process_take_heap(process) });
}

static void beat(void *state)
{
	struct resident *resident = state;
	struct session *session = resident->session;
	double now = session_time(session), began = clock_own_cpu();
	if (now < resident->next_reading)
		return;
	vec_each (process, &session->tasks.running)
		if (now - (*process)->main_thread->start_s >= FIRST_STEP_S)
			read_process(resident, *process, false);
	resident->next_reading = now + fmin((clock_own_cpu() - began) / OWN_SHARE, now / 4);
}

static void write_history(struct resident *resident, struct history *history)
{
	struct profile *profile = resident->session->profile;
	const struct process *process = history->process;
	history->has_changed = false;
	if (history->peak > 0)
		profile_write(profile,
			      "INSERT INTO resident_peak VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE "
			      "SET bytes = max(bytes, ?2), exact = ?3",
			      process->id, (int64_t)history->peak, history->is_final && !process->pooled);
	if (process->pooled)
		return;
	profile_write(profile, "DELETE FROM resident_step WHERE process = ?", process->id);
	double start = history->start_s;
	vec_each (step, &history->steps) {
		profile_write(profile, "REPLACE INTO resident_step VALUES (?, ?, ?, ?, ?)", process->id,
			      start, step->end_s, (int64_t)step->resident, round(step->heap));
		start = step->end_s;
	}
}

// The most of the program and of the descendants that it waited for, which may have ended unseen. It starts
// from what tare's fork had, so 0 unless it is more than that.
static double reaped_peak(const struct resident *resident)
{
	long peak = resident->session->child.usage.ru_maxrss;
	return peak > resident->own_at_fork.ru_maxrss ? KIB * (double)peak : 0;
}

static void end_history(struct resident *resident, struct process *process)
{
	struct session *session = resident->session;
	if (session->ended_at > 0 && (session->options->pid || process != session->root))
		read_process(resident, process, true);
	scoped(mem) struct history *history = map_pointer(&resident->histories, (uintptr_t)process);
	if (!history)
		return;
	bool was_alone = process == session->root && !session->options->pid &&
			 session->tasks.process_rows == 1 && !follower_has_unfollowed(&session->follower) &&
			 session->follower.is_working;
	if (was_alone && !history->is_final && reaped_peak(resident) > 0) {
		history->is_final = true;
		history->peak = fmax(history->peak, reaped_peak(resident));
		add_step(history, (struct size_step){ session_time(session), history->peak,
						      process_take_heap(process) });
	}
	write_history(resident, history);
	map_remove(&resident->histories, (uintptr_t)process);
	vec_free(&history->steps);
}

// What a fork has of its parent's on the way to an exec is not its own.
static void note_exec(struct history *history)
{
	if (!history->has_executed && history->steps.count <= 1)
		history->peak = history->steps.count = 0;
	history->last_peak = history->is_final = 0;
	history->has_executed = true;
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	struct resident *resident = state;
	if (event == PROCESS_LEAVING) {
		read_process(resident, thread->process, true);
	} else if (event == PROCESS_EXECUTED) {
		note_exec(history_of(resident, thread->process));
	} else if (event == PROCESS_ENDED) {
		end_history(resident, thread->process);
	}
}

static void flush(void *state, bool last)
{
	struct resident *resident = state;
	struct session *session = resident->session;
	map_each (entry, &resident->histories)
		if (((struct history *)entry->pointer)->has_changed)
			write_history(resident, entry->pointer);
	if (last && !session->options->pid && reaped_peak(resident) > 0)
		profile_write(session->profile, "INSERT INTO reaped_peak VALUES (?, ?)", session->run,
			      (int64_t)reaped_peak(resident));
}

static void close_resident(void *state)
{
	struct resident *resident = state;
	map_each (entry, &resident->histories)
		vec_free(&((struct history *)entry->pointer)->steps);
	drop_map_and_values(&resident->histories);
	free(resident);
}

const struct source resident_source = {
	.name = "resident",
	.open = open_resident,
	.attach = attach,
	.task_event = on_task_event,
	.beat = beat,
	.flush = flush,
	.close = close_resident,
};
