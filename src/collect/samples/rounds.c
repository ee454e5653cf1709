#include "collect/samples/rounds.h"

#include <math.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/random.h"
#include "base/thread.h"
#include "collect/samples/watch_list.h"
#include "patch/brief_stop.h"

#define ROUND_SHARE 0.25 // of a core
#define MOST_LATE_S 100e-6
#define IDLE_AFTER_S 0.1
#define IDLE_PERIOD_SHARE 0.05 // of the time since any thread was found running
#define LONGEST_IDLE_PERIOD_S 0.025
// A process that is only a fork on its way to an exec must not be traced: it may be about to gain privileges,
// or to ask its parent to trace it.
#define LEAST_CPU_S 0.0005
#define LEAST_PYTHON_CPU_S 0.003 // its forks have more to do first

enum { IDLE_LOOKS = 8 }; // a round

struct note {
	pid_t pid;
	struct python_runtime runtime; // unless it is of a deep thread
	pid_t deep_thread;
	struct address_range deep_stack;
	double deep_until;
};

struct rounds {
	struct watch_list watched;
	struct timer timer;
	int wakeup; // there are notes, or a pause is over
	double woke_at, began_at, next_round, idle_before, ran_at;
	double stopping_s; // lately, from the request to the stop
	bool is_going_round, is_on_time, is_hasty;
	uint64_t random;

	pthread_mutex_t lock; // for the rest
	double period_s;
	VEC(struct note) notes;
};

static struct rounds *rounds_of(const struct watched_process *process)
{
	return (struct rounds *)((char *)process->watched - offsetof(struct rounds, watched));
}

static bool is_in_known_code(const struct watched_process *process, uint64_t pc)
{
	const struct mapping *mapping = mappings_at(&process->mappings, pc);
	return mapping && mapping->executable;
}

static void look(void *context, const struct frozen_thread *thread)
{
	struct watched_process *process = context;
	visit_look(&process->visit, thread, process->visit.runs_python ? process->python : NULL);
}

static void pass_sample_on(struct watched_process *process, struct watched_thread *thread)
{
	struct visit *visit = &process->visit;
	struct sample sample = visit->sample;
	sample.time = visit->after.time - process->watched->session->origin;
	stop_queue_book(&process->watched->queue, 1, visit_delay(visit, &rounds_of(process)->stopping_s), 0);
	sample.period = sample.weight = visit_weigh(visit, &thread->history);
	if (sample.weight <= 0)
		return;
	if (process->watched->holds_all && !is_in_known_code(process, sample.registers.value[DWARF_RIP]))
		watched_read_mappings(process, thread->tid);
	watched_tell(process, thread->tid, "",
		     (struct stop_record){ SEEN_STACK, sample, .bytes = take(visit->stack),
					   .python = take(visit->python) });
}

static void end_visit(void *context)
{
	struct watched_process *process = context;
	struct rounds *rounds = rounds_of(process);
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
	struct follower *follower = &process->watched->session->follower;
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
		watched_read_mappings(process, thread->tid);
	if (is_left_alone(process))
		return false;
	visit->was_displaced = shares_core && rounds_of(process)->is_on_time;
	visit->before.time = clock_now();
	return !shares_core || visit->was_displaced || visit_is_overdue(&thread->history);
}

static void start_visit(struct watched_process *process, const struct watched_thread *thread,
			bool shares_core)
{
	struct brief_stop brief_stop = {
		process->pid, thread->tid, look, end_visit, process, &process->cave
	};
	if (!prepare_visit(process, thread, shares_core) ||
	    !brief_stop_start(brief_stop, shares_core ? 0 : ON_CORE_PATIENCE_S))
		visit_close(&process->visit);
	process->visit.is_prompt = false;
}

// Threads that have long been idle take turns. While a visit is under way, the rest wait.
static void go_round(struct watched_process *process, double period, int *idle_looks)
{
	struct rounds *rounds = rounds_of(process);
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
		if (watched_review(process, thread, &state)) {
			bool runs_python =
				process->python && python_knows_thread(process->python, thread->tid);
			bool is_deep = now < thread->deep_until;
			if (!runs_python && !is_deep && !rounds->watched.holds_all)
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
		}
	}
}

static void begin_round(struct rounds *rounds, double period)
{
	watch_list_update(&rounds->watched);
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
	if (period == 0 || (!rounds->watched.holds_all && !rounds->watched.processes.count))
		return;
	rounds->woke_at = clock_now();
	double late_s = rounds->woke_at - rounds->next_round;
	rounds->is_on_time = late_s >= 0 && late_s < MOST_LATE_S;
	if (!rounds->watched.holds_all)
		period = fmax(period, fmin(IDLE_PERIOD_SHARE * (rounds->woke_at - rounds->ran_at),
					   LONGEST_IDLE_PERIOD_S));
	double began = clock_own_cpu();
	if (late_s >= 0)
		begin_round(rounds, period);
	rounds->is_going_round = true;
	int idle_looks = 0;
	vec_each (process, &rounds->watched.processes)
		go_round(*process, period, &idle_looks);
	if (idle_looks <= IDLE_LOOKS)
		rounds->idle_before = clock_now();
	rounds->is_going_round = false;
	vec_each (process, &rounds->watched.processes)
		(*process)->visit.displaced_s =
			(*process)->visit.displaced_s ?: clock_now() - rounds->woke_at;
	double cost = clock_own_cpu() - began;
	rounds->timer.due = rounds->next_round =
		fmax(rounds->next_round, rounds->began_at + cost / ROUND_SHARE);
	stop_queue_book(&rounds->watched.queue, 0, 0, cost);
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
	struct child *child = &rounds->watched.session->child;
	child->on_trace_event = child->on_trace_event ?: on_trace_event;
}

static void set_deep(struct watched_process *process, const struct note *note)
{
	double until = process->watched->session->origin + note->deep_until;
	process->deep_until = fmax(process->deep_until, until);
	vec_each (thread, &process->threads)
		if (thread->tid == note->deep_thread) {
			thread->deep_until = until;
			thread->deep_stack = note->deep_stack;
		}
}

static void take_note(struct rounds *rounds, const struct note *note)
{
	struct watched_process *process = watch_list_find(&rounds->watched, note->pid);
	if (!process && !rounds->watched.holds_all) {
		get_ready(rounds);
		process = watch_list_add(&rounds->watched, note->pid);
		rounds->ran_at = clock_now();
	}
	if (!process)
		return;
	if (note->deep_thread)
		set_deep(process, note);
	else if (!process->python || process->python->runtime.address != note->runtime.address)
		watched_set_python(process, &note->runtime);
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
	*rounds = (struct rounds){ { session },
				   { 0, on_timer, rounds },
				   eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				   .random = hash_number((uint64_t)(clock_now() * 1e9)) };
	loop_add_timer(&session->main_loop, &rounds->timer);
	loop_watch(&session->main_loop, rounds->wakeup, on_wakeup, rounds);
	return rounds;
}

void rounds_visit_all(struct rounds *rounds)
{
	watch_list_hold_all(&rounds->watched);
	get_ready(rounds);
}

void rounds_stop(struct rounds *rounds)
{
	brief_stop_abandon_all();
	if (rounds->is_hasty) // Programs that tare goes on to start would inherit that.
		ask_for_haste(false);
	drop_fd(&rounds->wakeup);
	vec_free(&rounds->notes);
	drop_watch_list(&rounds->watched);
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
	return stop_queue_take(&rounds->watched.queue);
}
