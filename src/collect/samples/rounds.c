#include "collect/samples/rounds.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/random.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/samples/visit.h"
#include "launch/thread_state.h"
#include "patch/brief_stop.h"

#define ROUND_SHARE 0.25 // of a core
#define SEARCH_SHARE 0.005
#define MOST_SEARCH_SHARE 0.02
#define RAREST_SEARCH_S 0.1
#define MOST_LOOKING_S 0.0002
#define MOST_LATE_S 100e-6
#define IDLE_AFTER_S 0.1
#define IDLE_PERIOD_SHARE 0.05 // of the time since any thread was found running
#define LONGEST_IDLE_PERIOD_S 0.025
// A process that is only a fork on its way to an exec must not be traced: it may be about to gain privileges,
// or to ask its parent to trace it.
#define LEAST_CPU_S 0.0005
#define LEAST_PYTHON_CPU_S 0.003 // its forks have more to do first

enum { IDLE_LOOKS = 8, NEWCOMER_LOOKS = 16 }; // a round
enum { MOST_WAITING = 4096 };                 // for the recorder

struct watched_thread {
	pid_t tid;
	char name[16];
	double looked_at, ran_at, deep_until;
	struct address_range deep_stack;
	struct visit_history history;
};

struct watched_process {
	struct rounds *rounds;
	pid_t pid;
	VEC(struct watched_thread) threads;
	uint64_t layout, foothold;
	struct mappings mappings;
	bool traces_itself;
	struct python_reader *python; // or NULL
	double deep_until;            // the latest of its threads'
	struct visit visit;
};

struct note {
	pid_t pid;
	struct python_runtime runtime; // unless it is of a deep thread
	pid_t deep_thread;
	struct address_range deep_stack;
	double deep_until;
};

struct rounds {
	struct session *session;
	struct timer timer;
	int wakeup; // there are notes, or a pause is over
	bool visits_all;
	VEC(struct watched_process *) processes;
	struct map known; // threads
	pids_t first_processes;
	pid_t newest_id; // on the machine, by the last round
	double woke_at, began_at, next_round, next_search, idle_before, ran_at;
	double stopping_s; // lately, from the request to the stop
	bool is_going_round, is_on_time, is_hasty;
	uint64_t random;

	pthread_mutex_t lock; // for the rest
	double period_s;
	VEC(struct note) notes;
	struct stop_records records;
};

static void free_record(struct stop_record *record)
{
	free(record->bytes);
	drop_python_stack(&record->python);
}

static void tell(struct watched_process *process, pid_t tid, const char *name, struct stop_record record)
{
	struct rounds *rounds = process->rounds;
	record.sample.pid = process->pid;
	record.sample.tid = tid;
	record.sample.time = record.sample.time ?: session_time(rounds->session);
	snprintf(record.name, sizeof(record.name), "%s", name);
	LOCKED(&rounds->lock);
	bool is_stack = record.kind == SEEN_STACK;
	if (is_stack ? rounds->records.list.count < MOST_WAITING : rounds->visits_all) {
		vec_push(&rounds->records.list, record);
	} else {
		rounds->records.lost += is_stack;
		free_record(&record);
	}
}

// What a thread has done so far is left out, unless it is new. Then it is at least as old as its clocks say.
static void add_thread(struct watched_process *process, pid_t tid, pid_t creator, bool is_new)
{
	struct rounds *rounds = process->rounds;
	struct thread_state state;
	if (map_find(&rounds->known, tid) || !thread_state_read(process->pid, tid, &state) || state.has_ended)
		return;
	map_insert(&rounds->known, tid);
	struct scheduler_clocks clocks = { 0 };
	scoped(fd) int fd = scheduler_clocks_open(process->pid, tid);
	scheduler_clocks_read(fd, &clocks);
	vec_push(&process->threads,
		 { tid, .ran_at = clock_now(), .history.weighed_s = is_new ? 0 : clocks.on_cpu_s });
	double born = session_time(rounds->session) - (is_new ? clocks.on_cpu_s + clocks.ready_s : 0);
	tell(process, tid, "", (struct stop_record){ SEEN_TASK, { .time = fmax(born, 0) }, creator });
}

static struct watched_process *find_process(const struct rounds *rounds, pid_t pid)
{
	vec_each (process, &rounds->processes)
		if ((*process)->pid == pid)
			return *process;
	return NULL;
}

static struct watched_process *add_process(struct rounds *rounds, pid_t pid, pid_t parent, bool is_new)
{
	struct watched_process *process = *vec_push(&rounds->processes, ecalloc(1, sizeof(*process)));
	*process = (struct watched_process){ rounds, pid };
	add_thread(process, pid, parent, is_new);
	return process;
}

static void add_threads(struct watched_process *process, bool are_new)
{
	scoped(vec) pids_t tids = proc_threads(process->pid);
	vec_each (tid, &tids)
		add_thread(process, *tid, process->pid, are_new);
}

// `runtime` may be NULL.
static void set_python(struct watched_process *process, const struct python_runtime *runtime)
{
	if (process->python)
		drop_python_reader(process->python);
	free(take(process->python));
	if (runtime) {
		process->python = ecalloc(1, sizeof(*process->python));
		process->python->runtime = *runtime;
	}
}

static void add_child(struct watched_process *parent, pid_t pid)
{
	struct rounds *rounds = parent->rounds;
	if (find_process(rounds, pid))
		return;
	struct thread_state state;
	bool is_python =
		parent->python && thread_state_read(pid, pid, &state) && state.layout == parent->layout;
	if (!is_python && !rounds->visits_all)
		return;
	struct watched_process *child = add_process(rounds, pid, parent->pid, rounds->began_at > 0);
	if (is_python) {
		set_python(child, &parent->python->runtime);
		child->layout = parent->layout;
	}
}

static void free_process(struct watched_process *process)
{
	vec_each (thread, &process->threads)
		map_remove(&process->rounds->known, thread->tid);
	vec_free(&process->threads);
	drop_mappings(&process->mappings);
	set_python(process, NULL);
	free(process);
}

static void search(struct rounds *rounds)
{
	double began = clock_own_cpu();
	for (size_t i = 0; i < rounds->processes.count; i++) {
		struct watched_process *process = rounds->processes.items[i];
		add_threads(process, rounds->began_at > 0);
		scoped(vec) pids_t children = proc_children(process->pid);
		vec_each (child, &children)
			add_child(process, *child);
	}
	double cost = clock_own_cpu() - began;
	rounds->next_search =
		clock_now() + fmax(fmin(cost / SEARCH_SHARE, RAREST_SEARCH_S), cost / MOST_SEARCH_SHARE);
}

// Ids are given out in order, so this finds most new threads long before a search would.
static void meet_newcomers(struct rounds *rounds)
{
	pid_t newest = thread_id_newest(), seen = rounds->newest_id ?: newest;
	rounds->newest_id = newest;
	for (pid_t id = MAX(seen, newest - NEWCOMER_LOOKS) + 1; id <= newest; id++) {
		struct thread_state state;
		if (!thread_state_read(id, id, &state) || state.has_ended)
			continue;
		struct watched_process *process = find_process(
			rounds, state.is_main ? state.parent : (pid_t)proc_status_number(id, "Tgid"));
		if (process && state.is_main)
			add_child(process, id);
		else if (process)
			add_thread(process, id, process->pid, true);
	}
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
static void read_mappings(struct watched_process *process, pid_t tid)
{
	struct session *session = process->rounds->session;
	drop_mappings(&process->mappings);
	error_free(proc_mappings(tid, &process->mappings));
	vec_each (mapping, &process->mappings.list)
		if (mapping->executable)
			tell(process, tid, "",
			     (struct stop_record){ SEEN_MAPPING, .mapping = *mapping,
						   .bytes = estrdup(mapping->path) });
	process->traces_itself = has_leak_checker(session, process->pid, &process->mappings);
	if (process->traces_itself)
		follower_notice(&session->follower, "a program with LeakSanitizer is sampled only by perf "
						    "events, since it traces itself");
}

static bool is_mapped(const struct mappings *mappings, uint64_t pc)
{
	vec_each (mapping, &mappings->list)
		if (mapping->executable && pc - mapping->start < mapping->end - mapping->start)
			return true;
	return false;
}

// Any of its threads may be the first to show that.
static void note_exec(struct watched_process *process)
{
	drop_mappings(&process->mappings);
	if (process->layout)
		set_python(process, NULL);
	struct thread_state main_thread;
	if (thread_state_read(process->pid, process->pid, &main_thread))
		tell(process, process->pid, main_thread.name, (struct stop_record){ SEEN_EXEC });
}

// True if it is running. Also tells what has changed about it.
static bool review(struct watched_process *process, struct watched_thread *thread, struct thread_state *state)
{
	if (!thread_state_read(process->pid, thread->tid, state) || state->has_ended) {
		state->has_ended = true;
		return false;
	}
	if (!state->layout)
		return false;
	if (state->layout != process->layout)
		note_exec(process);
	if (strcmp(state->name, thread->name) != 0)
		tell(process, thread->tid, state->name, (struct stop_record){ SEEN_NAME });
	process->layout = state->layout;
	strcpy(thread->name, state->name);
	return state->is_runnable;
}

static void look(void *context, const struct frozen_thread *thread)
{
	struct watched_process *process = context;
	visit_look(&process->visit, thread, process->visit.runs_python ? process->python : NULL);
}

static void book_visit(struct rounds *rounds, const struct visit *visit)
{
	double delay = visit_delay(visit, &rounds->stopping_s);
	LOCKED(&rounds->lock);
	rounds->records.stops++;
	rounds->records.delay_s += delay;
}

static void pass_sample_on(struct watched_process *process, struct watched_thread *thread)
{
	struct visit *visit = &process->visit;
	struct sample sample = visit->sample;
	sample.time = visit->after.time - process->rounds->session->origin;
	book_visit(process->rounds, visit);
	sample.period = sample.weight = visit_weigh(visit, &thread->history);
	if (sample.weight <= 0)
		return;
	if (process->rounds->visits_all && !is_mapped(&process->mappings, sample.registers.value[DWARF_RIP]))
		read_mappings(process, thread->tid);
	tell(process, thread->tid, "",
	     (struct stop_record){ SEEN_STACK, sample, .bytes = take(visit->stack),
				   .python = take(visit->python) });
}

static void end_visit(void *context)
{
	struct watched_process *process = context;
	struct rounds *rounds = process->rounds;
	vec_each (thread, &process->threads)
		if (thread->tid == process->visit.tid && process->visit.looked_until > 0)
			pass_sample_on(process, thread);
	visit_close(&process->visit);
	if (!rounds->is_going_round) // The process's other threads have been waiting.
		rounds->timer.due = clock_now();
}

// A debugger is about to come, or an exec may give it privileges.
static bool is_left_alone(const struct watched_process *process)
{
	struct follower *follower = &process->rounds->session->follower;
	LOCKED(&follower->lock);
	const struct space *space = follower_space_at(follower, process->pid, INFINITY);
	return process->traces_itself ||
	       (space && space->memory >= 0 &&
		(follower_time(follower) < space->left_alone_until || space->leaving_at > 0));
}

static bool prepare_visit(struct watched_process *process, const struct watched_thread *thread,
			  bool shares_core)
{
	struct visit *visit = &process->visit;
	double least_cpu_s =
		process->python && thread->tid == process->pid ? LEAST_PYTHON_CPU_S : LEAST_CPU_S;
	visit->clocks_fd = scheduler_clocks_open(process->pid, thread->tid);
	if (!scheduler_clocks_read(visit->clocks_fd, &visit->before) || visit->before.on_cpu_s < least_cpu_s)
		return false;
	if (!process->mappings.list.count)
		read_mappings(process, thread->tid);
	if (is_left_alone(process))
		return false;
	visit->was_displaced = shares_core && process->rounds->is_on_time;
	visit->before.time = clock_now();
	return !shares_core || visit->was_displaced || visit_is_overdue(&thread->history);
}

static void start_visit(struct watched_process *process, const struct watched_thread *thread,
			bool shares_core)
{
	struct brief_stop brief_stop = { process->pid, thread->tid, look,
					 end_visit,    process,     &process->foothold };
	if (!prepare_visit(process, thread, shares_core) ||
	    !brief_stop_start(brief_stop, shares_core ? 0 : ON_CORE_PATIENCE_S))
		visit_close(&process->visit);
	process->visit.is_prompt = false;
}

// Threads that have long been idle take turns. While a visit is under way, the rest wait.
static void go_round(struct watched_process *process, double period, int *idle_looks)
{
	struct rounds *rounds = process->rounds;
	for (size_t i = process->threads.count; i-- && !process->visit.tid;) {
		struct watched_thread *thread = &process->threads.items[i];
		bool is_idle = thread->looked_at > thread->ran_at + IDLE_AFTER_S;
		if (thread->looked_at >= rounds->began_at ||
		    (is_idle && (thread->looked_at >= rounds->idle_before || (*idle_looks)++ >= IDLE_LOOKS)))
			continue;
		double now = clock_now(),
		       gap = fmax(now - (thread->looked_at ?: now - RAREST_SEARCH_S), period);
		thread->looked_at = now;
		struct thread_state state;
		if (review(process, thread, &state)) {
			bool runs_python =
				process->python && python_knows_thread(process->python, thread->tid);
			bool is_deep = now < thread->deep_until;
			if (!runs_python && !is_deep && !rounds->visits_all)
				continue;
			thread->ran_at = rounds->ran_at = now;
			thread->history.tries++;
			process->visit = (struct visit){ thread->tid,
							 .period = period,
							 .gap = gap,
							 .is_prompt = true,
							 .runs_python = runs_python,
							 .deep_stack = is_deep ? thread->deep_stack
									       : (struct address_range){ 0 },
							 .clocks_fd = -1 };
			start_visit(process, thread, state.core == sched_getcpu());
		} else if (state.has_ended) {
			tell(process, thread->tid, "", (struct stop_record){ SEEN_END });
			map_remove(&rounds->known, thread->tid);
			vec_swap_remove(&process->threads, i);
		}
	}
}

static void begin_round(struct rounds *rounds, double period)
{
	for (size_t i = rounds->processes.count; i--;) {
		struct watched_process *process = rounds->processes.items[i];
		bool is_wanted = rounds->visits_all || process->python || process->visit.tid ||
				 clock_now() < process->deep_until;
		if (!is_wanted || (!process->threads.count && !proc_is_running(process->pid))) {
			free_process(process);
			vec_swap_remove(&rounds->processes, i);
		}
	}
	vec_each (pid, &rounds->first_processes)
		add_process(rounds, *pid, 0, false);
	vec_free(&rounds->first_processes);
	meet_newcomers(rounds);
	if (clock_now() >= rounds->next_search)
		search(rounds);
	rounds->began_at = clock_now();
	// At random, so as not to keep step with the program.
	double pause = period * (0.5 + random_unit(&rounds->random));
	rounds->next_round = fmax(rounds->next_round, rounds->began_at - period / 2) + pause;
}

static void on_timer(void *context)
{
	struct rounds *rounds = context;
	double period;
	__atomic_load(&rounds->period_s, &period, __ATOMIC_RELAXED);
	if (period == 0 || (!rounds->visits_all && !rounds->processes.count))
		return;
	rounds->woke_at = clock_now();
	double late_s = rounds->woke_at - rounds->next_round;
	rounds->is_on_time = late_s >= 0 && late_s < MOST_LATE_S;
	if (!rounds->visits_all)
		period = fmax(period, fmin(IDLE_PERIOD_SHARE * (rounds->woke_at - rounds->ran_at),
					   LONGEST_IDLE_PERIOD_S));
	double began = clock_own_cpu();
	if (late_s >= 0)
		begin_round(rounds, period);
	rounds->is_going_round = true;
	int idle_looks = 0;
	vec_each (process, &rounds->processes)
		go_round(*process, period, &idle_looks);
	if (idle_looks <= IDLE_LOOKS)
		rounds->idle_before = clock_now();
	rounds->is_going_round = false;
	vec_each (process, &rounds->processes)
		(*process)->visit.displaced_s =
			(*process)->visit.displaced_s ?: clock_now() - rounds->woke_at;
	double cost = clock_own_cpu() - began;
	rounds->timer.due = rounds->next_round =
		fmax(rounds->next_round, rounds->began_at + cost / ROUND_SHARE);
	LOCKED(&rounds->lock);
	rounds->records.own_cpu_s += cost;
}

static void on_trace_event(void *context, pid_t tid, int status)
{
	brief_stop_on_status(tid, status);
}

// A stopped thread waits for as long as tare does. From Linux 6.12, one that asks for short timeslices gets
// them sooner. And a timer with slack would keep step with the program's.
static void ask_for_haste(bool is_wanted)
{
	prctl(PR_SET_TIMERSLACK, is_wanted);
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes;
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime_ns = is_wanted ? 100000 : 0;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void get_ready(struct rounds *rounds)
{
	ask_for_haste(rounds->is_hasty = true);
	// The follower, if it gets to work, passes the events on.
	struct child *child = &rounds->session->child;
	child->on_trace_event = child->on_trace_event ?: on_trace_event;
}

static void set_deep(struct watched_process *process, const struct note *note)
{
	double until = process->rounds->session->origin + note->deep_until;
	process->deep_until = fmax(process->deep_until, until);
	vec_each (thread, &process->threads)
		if (thread->tid == note->deep_thread) {
			thread->deep_until = until;
			thread->deep_stack = note->deep_stack;
		}
}

static void take_note(struct rounds *rounds, const struct note *note)
{
	struct watched_process *process = find_process(rounds, note->pid);
	if (!process && !rounds->visits_all) {
		get_ready(rounds);
		add_threads(process = add_process(rounds, note->pid, 0, false), false);
		rounds->ran_at = clock_now();
	}
	if (!process)
		return;
	if (note->deep_thread)
		set_deep(process, note);
	else if (!process->python || process->python->runtime.address != note->runtime.address)
		set_python(process, &note->runtime);
}

static void on_wakeup(void *context)
{
	struct rounds *rounds = context;
	eventfd_t rings;
	eventfd_read(rounds->wakeup, &rings);
	scoped(vec) __typeof__(rounds->notes) notes = { 0 };
	{
		LOCKED(&rounds->lock);
		notes = rounds->notes;
		rounds->notes = (__typeof__(notes)){ 0 };
	}
	vec_each (note, &notes)
		take_note(rounds, note);
	rounds->timer.due = rounds->timer.due ?: clock_now();
}

struct rounds *rounds_start(struct session *session)
{
	struct rounds *rounds = ecalloc(1, sizeof(*rounds));
	*rounds = (struct rounds){ session,
				   { 0, on_timer, rounds },
				   eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				   .random = hash_number((uint64_t)(clock_now() * 1e9)) };
	loop_add_timer(&session->main_loop, &rounds->timer);
	loop_watch(&session->main_loop, rounds->wakeup, on_wakeup, rounds);
	return rounds;
}

void rounds_visit_all(struct rounds *rounds)
{
	rounds->visits_all = true;
	vec_each (process, &rounds->session->tasks.running)
		vec_push(&rounds->first_processes, (*process)->pid);
	get_ready(rounds);
}

void rounds_stop(struct rounds *rounds)
{
	brief_stop_abandon_all();
	if (rounds->is_hasty) // Programs that tare goes on to start would inherit that.
		ask_for_haste(false);
	vec_each (process, &rounds->processes)
		free_process(*process);
	vec_free(&rounds->processes);
	drop_map(&rounds->known);
	drop_fd(&rounds->wakeup);
	vec_free(&rounds->notes);
	vec_free(&rounds->first_processes);
	drop_stop_records(&rounds->records);
	free(rounds);
}

void rounds_note_python(struct rounds *rounds, pid_t pid, const struct python_runtime *runtime)
{
	LOCKED(&rounds->lock);
	vec_push(&rounds->notes, { pid, *runtime });
	eventfd_write(rounds->wakeup, 1);
}

void rounds_note_deep(struct rounds *rounds, pid_t pid, pid_t tid, struct address_range stack, double until)
{
	LOCKED(&rounds->lock);
	vec_push(&rounds->notes, { pid, .deep_thread = tid, .deep_stack = stack, .deep_until = until });
	eventfd_write(rounds->wakeup, 1);
}

void rounds_set_period(struct rounds *rounds, double seconds)
{
	double before;
	__atomic_exchange(&rounds->period_s, &seconds, &before, __ATOMIC_RELAXED);
	if (before == 0 && seconds > 0)
		eventfd_write(rounds->wakeup, 1);
}

struct stop_records rounds_take(struct rounds *rounds)
{
	LOCKED(&rounds->lock);
	struct stop_records taken = rounds->records;
	// Rounds that found nothing to stop are part of what the next stop costs.
	rounds->records =
		(struct stop_records){ .own_cpu_s = taken.stops ? 0 : fmin(taken.own_cpu_s, MOST_LOOKING_S) };
	return taken;
}

void drop_stop_records(struct stop_records *records)
{
	vec_each (record, &records->list)
		free_record(record);
	vec_free(&records->list);
}
