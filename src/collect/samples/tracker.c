#include "collect/samples/tracker.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

#include "collect/samples/backlog.h"
#include "collect/samples/thread_clock.h"
#include "launch/peek.h"
#include "unwind/walk.h"

#define COUPLED_FOR_S 1.0

enum { MANY_FRAMES = 64 };

struct tracked_process {
	struct code_map map;
	struct backlog backlog;
	size_t threads;
	bool has_rested; // since the last search for active threads
	double cpu_s;    // of those that have ended
};

void tracker_init(struct tracker *tracker, struct session *session)
{
	*tracker =
		(struct tracker){ .session = session, .tally = { .session = session }, .tells_tasks = true };
}

static void reset_code_map(struct tracker *tracker, struct tracked_process *process, pid_t pid)
{
	backlog_settle(&process->backlog, &process->map, &tracker->tally, INFINITY);
	if (!tracker->tells_mappings) { // What was read since the exec may be all that there is.
		process->map.inherited_space = 0;
		code_map_forget_languages(&process->map);
		code_map_read_mappings(&process->map);
		return;
	}
	drop_code_map(&process->map);
	code_map_init(&process->map, &tracker->session->unwinder, pid);
}

static struct tracked_process *need_process(struct tracker *tracker, pid_t pid)
{
	struct map_entry *entry = map_insert(&tracker->processes, pid);
	if (!entry->pointer) {
		struct tracked_process *process = entry->pointer = ecalloc(1, sizeof(*process));
		code_map_init(&process->map, &tracker->session->unwinder, pid);
	}
	return entry->pointer;
}

static void free_process(struct tracked_process *process)
{
	drop_backlog(&process->backlog);
	drop_code_map(&process->map);
	free(process);
}

static void forget_process(struct tracker *tracker, pid_t pid)
{
	struct tracked_process *process = map_pointer(&tracker->processes, pid);
	if (!process)
		return;
	backlog_settle(&process->backlog, &process->map, &tracker->tally, INFINITY);
	free_process(process);
	map_remove(&tracker->processes, pid);
}

static struct thread_clock *need_clock(struct tracker *tracker, pid_t pid, pid_t tid, double time)
{
	struct thread_clock *clock = map_pointer(&tracker->clocks, tid);
	if (clock)
		return clock;
	clock = map_insert(&tracker->clocks, tid)->pointer = ecalloc(1, sizeof(*clock));
	struct thread *thread = tasks_thread(&tracker->session->tasks, pid, tid, time);
	thread_clock_start(clock, thread, thread->ended ? time : thread->start_s);
	need_process(tracker, pid)->threads++;
	return clock;
}

static void name_thread(struct tracker *tracker, struct thread_clock *clock, const char *name)
{
	snprintf(clock->name, sizeof(clock->name), "%.*s", (int)strcspn(name, "\n"), name);
	if (*name)
		tasks_name_thread(&tracker->session->tasks, clock->thread, clock->name);
}

// Another source may have heard of the task first. One that ended before it started had the id earlier.
static void add_task(struct tracker *tracker, pid_t pid, pid_t tid, struct process *parent, double time)
{
	struct tasks *tasks = &tracker->session->tasks;
	const struct thread *known = tasks_find_thread(tasks, tid);
	if (known && known->process->pid == pid && !known->ended)
		return;
	if (pid == tid)
		tasks_add_process(tasks, pid, parent, time);
	else
		tasks_add_thread(tasks, tasks_thread(tasks, pid, pid, time)->process, tid, time);
}

void tracker_start(struct tracker *tracker, pid_t pid, pid_t tid, pid_t creator, double time)
{
	tracker_end_thread(tracker, tid, time);
	const struct thread_clock *parent = map_pointer(&tracker->clocks, creator);
	add_task(tracker, pid, tid, parent ? parent->thread->process : NULL, time);
	name_thread(tracker, need_clock(tracker, pid, tid, time), parent ? parent->name : "");
	if (parent && pid == tid)
		code_map_inherit(&need_process(tracker, pid)->map,
				 &need_process(tracker, parent->thread->process->pid)->map,
				 &tracker->session->follower, time);
	tracker->activity.births++;
}

static void read_name(struct tracker *tracker, struct thread_clock *clock)
{
	scoped(mem) char *name = proc_read(clock->thread->tid, "comm", NULL);
	if (name)
		name_thread(tracker, clock, name);
}

// Its clocks count from now.
static void adopt_thread(struct tracker *tracker, pid_t pid, pid_t tid, struct process *parent)
{
	double now = session_time(tracker->session);
	add_task(tracker, pid, tid, parent, now);
	struct thread_clock *clock = need_clock(tracker, pid, tid, now);
	read_name(tracker, clock);
	thread_clock_read(clock, now);
	thread_clock_reset(clock);
}

// One that tare has started is timed from its birth.
void tracker_adopt(struct tracker *tracker)
{
	struct session *session = tracker->session;
	vec_each (process, &session->tasks.running) {
		scoped(vec) pids_t tids = proc_threads((*process)->pid);
		vec_each (tid, &tids)
			if (session->options->pid)
				adopt_thread(tracker, (*process)->pid, *tid, NULL);
			else
				read_name(tracker, need_clock(tracker, (*process)->pid, *tid, 0));
	}
}

// /proc lists a thread for a while after its end, and a main thread for as long as any other lives.
static bool is_new(const struct tracker *tracker, pid_t tid)
{
	const struct thread *known = tasks_find_thread(&tracker->session->tasks, tid);
	bool lingers = known && known->ended && !known->process->ended;
	return !map_find(&tracker->clocks, tid) && !lingers && proc_is_running(tid);
}

static void adopt_children(struct tracker *tracker, pid_t pid, pids_t *pids)
{
	scoped(vec) pids_t children = proc_children(pid);
	const struct thread *parent = tasks_find_thread(&tracker->session->tasks, pid);
	vec_each (child, &children)
		if (!map_find(&tracker->processes, *child) && is_new(tracker, *child)) {
			adopt_thread(tracker, *child, *child, parent ? parent->process : NULL);
			vec_push(pids, *child);
		}
}

// It may be new, or have been renamed, executed or forked from.
static void review_thread(struct tracker *tracker, pid_t pid, pid_t tid)
{
	if (is_new(tracker, tid))
		adopt_thread(tracker, pid, tid, NULL);
	struct thread_clock *clock = map_pointer(&tracker->clocks, tid);
	if (!clock)
		return;
	read_name(tracker, clock);
	if (tid == pid && clock->thread->process != tracker->session->root)
		tasks_describe_process(&tracker->session->tasks, clock->thread->process);
}

static pids_t find_threads(struct tracker *tracker, bool skips_resting)
{
	pids_t found = { 0 };
	scoped(vec) pids_t pids = { 0 };
	vec_each (process, &tracker->session->tasks.running)
		if (!need_process(tracker, (*process)->pid)->has_rested || !skips_resting)
			vec_push(&pids, (*process)->pid);
	for (size_t i = 0; i < pids.count; i++) {
		scoped(vec) pids_t tids = proc_threads(pids.items[i]);
		vec_each (tid, &tids) {
			const struct thread_clock *clock = map_pointer(&tracker->clocks, *tid);
			if (skips_resting && clock && clock->has_rested)
				continue;
			review_thread(tracker, pids.items[i], *tid);
			vec_push(&found, *tid);
		}
		adopt_children(tracker, pids.items[i], &pids);
	}
	return found;
}

pids_t tracker_find_threads(struct tracker *tracker)
{
	return find_threads(tracker, false);
}

pids_t tracker_find_active_threads(struct tracker *tracker)
{
	pids_t found = find_threads(tracker, true);
	map_each (entry, &tracker->clocks)
		((struct thread_clock *)entry->pointer)->has_rested = true;
	map_each (entry, &tracker->processes) {
		struct tracked_process *process = entry->pointer;
		if (!process->has_rested)
			code_map_refresh(&process->map);
		process->has_rested = true;
	}
	return found;
}

void tracker_exec(struct tracker *tracker, pid_t pid, const char *name, double time)
{
	struct session *session = tracker->session;
	struct thread_clock *clock = need_clock(tracker, pid, pid, time);
	name_thread(tracker, clock, name);
	reset_code_map(tracker, need_process(tracker, pid), pid);
	unwinder_forget(&session->unwinder, pid);
	const struct process *process = clock->thread->process;
	if (process == session->root || process->pooled)
		return;
	// If it is gone by now, its name is better than its parent's command.
	profile_write(session->profile,
		      "UPDATE process SET command = ? WHERE id = ? "
		      "AND command IS (SELECT command FROM process above WHERE above.id = process.parent)",
		      clock->name, process->id);
	tasks_describe_process(&session->tasks, process);
}

void tracker_rename(struct tracker *tracker, pid_t pid, pid_t tid, const char *name, double time)
{
	name_thread(tracker, need_clock(tracker, pid, tid, time), name);
}

void tracker_map(struct tracker *tracker, pid_t pid, const struct mapping *mapping)
{
	code_map_add_mapping(&need_process(tracker, pid)->map, mapping);
}

void tracker_read_mappings(struct tracker *tracker, pid_t pid)
{
	if (pid)
		code_map_read_mappings(&need_process(tracker, pid)->map);
	else
		map_each (entry, &tracker->processes)
			code_map_read_mappings(&((struct tracked_process *)entry->pointer)->map);
}

// Threads within an OpenMP or MPI runtime wait for each other.
static void share_sample(struct session *session, const struct sample *sample, const struct call_stack *stack)
{
	session->sampled_s += sample->weight;
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].role == ROLE_RUNTIME || stack->frames[i].role == ROLE_WAITING)
			session->coupled_until = sample->time + COUPLED_FOR_S;
	session_announce_sample(session, sample, stack);
}

// The kernel's copy of a stack ends at a page that the program never touched, as in a large local array. A
// read from outside maps the zero page there, which takes no memory.
static void map_untouched_pages(const struct sample *sample, size_t size)
{
	scoped(mem) void *unused = erealloc(NULL, 1, size);
	peek_memory(sample->tid, sample->stack.start, unused, size);
}

static void note_depth(struct tracker *tracker, const struct sample *sample, const struct call_stack *stack)
{
	tracker->shallow_streak = stack->is_deep ? 0 : tracker->shallow_streak + 1;
	if (!stack->truncated || stack->depth >= MOST_FRAMES || stack->reach > DEEPEST_STACK_SIZE)
		return;
	if (stack->reach && (sample->stack.start + sample->stack.size) % PAGE_SIZE == 0)
		map_untouched_pages(sample, stack->reach);
	if (sample->stack.size > SHALLOW_STACK_SIZE && sample->use != FOR_PROBES)
		tracker->outgrown += stack->reach || stack->depth >= MANY_FRAMES;
}

void tracker_sample(struct tracker *tracker, const struct sample *sample)
{
	struct thread_clock *clock = need_clock(tracker, sample->pid, sample->tid, sample->time);
	struct tracked_process *process = need_process(tracker, sample->pid);
	process->map.is_told = tracker->tells_mappings && tracker->tells_tasks;
	struct stack_frame room[MOST_FRAMES];
	struct call_stack stack = walk_sample(&tracker->session->follower, &process->map, sample, room);
	note_depth(tracker, sample, &stack);
	if (sample->use == FOR_PROBES) {
		session_announce_sample(tracker->session, sample, &stack);
		return;
	}
	if (!sample->counter) {
		thread_clock_add_sample(clock, sample, &stack);
		share_sample(tracker->session, sample, &stack);
		stack_tally_add_outside(&tracker->tally, clock->thread, sample, &stack);
	}
	if (!backlog_keep(&process->backlog, clock->thread, sample, &stack))
		stack_tally_add(&tracker->tally, clock->thread, sample, &stack);
	else if (backlog_is_full(&process->backlog))
		backlog_settle(&process->backlog, &process->map, &tracker->tally, INFINITY);
}

static void free_clock(struct thread_clock *clock)
{
	drop_fd(&clock->fd);
	free(clock);
}

void tracker_end_thread(struct tracker *tracker, pid_t tid, double time)
{
	struct session *session = tracker->session;
	struct thread_clock *clock = map_pointer(&tracker->clocks, tid);
	if (!clock)
		return;
	struct thread *thread = clock->thread;
	if (time >= session->options->delay)
		thread_clock_write(clock, session->profile, time);
	thread->cpu_s = fmax(thread->cpu_s, thread_clock_cpu(clock));
	tasks_end_thread(&session->tasks, thread, time);
	map_remove(&tracker->clocks, tid);
	free_clock(clock);

	struct tracked_process *process = need_process(tracker, thread->process->pid);
	process->cpu_s += thread_cpu_seconds(thread);
	if (--process->threads)
		return;
	thread->process->left_s = fmax(thread->process->left_s, time);
	// The session reads it only at heartbeats, unless the agent tells it of the exit.
	if (thread->process->cpu_s < 0.95 * process->cpu_s)
		thread->process->cpu_s = process->cpu_s;
	forget_process(tracker, thread->process->pid);
}

void tracker_miss_thread(struct tracker *tracker, pid_t tid, double time)
{
	const struct thread_clock *clock = map_pointer(&tracker->clocks, tid);
	if (clock && clock->thread->process->told_exit)
		time = fmin(time, clock->thread->process->left_s);
	tracker_end_thread(tracker, tid, time);
}

// A list, since the map changes when a thread ends.
static pids_t threads_of(const struct tracker *tracker, pid_t pid)
{
	pids_t tids = { 0 };
	map_each (entry, &tracker->clocks)
		if (!pid || ((const struct thread_clock *)entry->pointer)->thread->process->pid == pid)
			vec_push(&tids, (pid_t)entry->key);
	return tids;
}

static void end_threads(struct tracker *tracker, pid_t pid, double time)
{
	tracker_read_clocks(tracker, pid);
	scoped(vec) pids_t tids = threads_of(tracker, pid);
	vec_each (tid, &tids)
		tracker_miss_thread(tracker, *tid, time);
}

void tracker_end_process(struct tracker *tracker, const struct process *process, double time)
{
	if (!map_find(&tracker->processes, process->pid))
		return;
	end_threads(tracker, process->pid, time);
	forget_process(tracker, process->pid);
}

void tracker_lose(struct tracker *tracker, int64_t records)
{
	tracker->lost += records;
	tracker->session->lost_records += records;
	tracker->tells_mappings = false;
}

void tracker_read_clocks(struct tracker *tracker, pid_t pid)
{
	struct thread_activity *activity = &tracker->activity;
	double now = session_time(tracker->session);
	int64_t most_timeslices = 0;
	scoped(vec) pids_t tids = threads_of(tracker, pid);
	enum { MANY_THREADS = 250 };
	bool has_many = !pid && tids.count > MANY_THREADS && tracker->session->ended_at == 0 &&
			now > tracker->session->options->delay + 1;
	vec_each (tid, &tids) {
		struct thread_clock *clock = map_pointer(&tracker->clocks, *tid);
		if (has_many && thread_clock_is_dormant(clock, now))
			continue;
		struct scheduler_clocks before = clock->last;
		bool lives = thread_clock_read(clock, now);
		activity->cpu_s += clock->last.on_cpu_s - before.on_cpu_s;
		int64_t timeslices = clock->last.timeslices - before.timeslices;
		activity->timeslices += timeslices;
		most_timeslices = MAX(most_timeslices, timeslices);
		if (timeslices || clock->last.on_cpu_s > before.on_cpu_s)
			clock->has_rested = need_process(tracker, clock->thread->process->pid)->has_rested =
				false;
		// The word of its end may still be on its way; after a second it was lost.
		if (!lives && (!tracker->tells_tasks || now > before.time + 1))
			tracker_end_thread(tracker, *tid, before.time);
	}
	activity->most_timeslices += most_timeslices;
}

void tracker_reset_clocks(struct tracker *tracker)
{
	tracker_read_clocks(tracker, 0);
	map_each (entry, &tracker->clocks)
		thread_clock_reset(entry->pointer);
	tracker->activity = (struct thread_activity){ 0 };
}

void tracker_flush(struct tracker *tracker, bool last)
{
	struct session *session = tracker->session;
	double now = session_time(session);
	if (last)
		end_threads(tracker, 0, now);
	map_each (entry, &tracker->processes) {
		struct tracked_process *process = entry->pointer;
		backlog_settle(&process->backlog, &process->map, &tracker->tally, now);
	}
	map_each (entry, &tracker->clocks) {
		const struct thread_clock *clock = entry->pointer;
		if (!clock->thread->pooled && now >= session->options->delay)
			thread_clock_write(clock, session->profile, clock->last.time);
	}
	stack_tally_flush(&tracker->tally);
}

void drop_tracker(struct tracker *tracker)
{
	map_each (entry, &tracker->clocks)
		free_clock(entry->pointer);
	map_each (entry, &tracker->processes)
		free_process(entry->pointer);
	drop_map(&tracker->clocks);
	drop_map(&tracker->processes);
	drop_stack_tally(&tracker->tally);
}
