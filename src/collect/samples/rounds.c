#include "collect/samples/rounds.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/random.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/samples/visit.h"
#include "launch/thread_state.h"
#include "patch/glimpse.h"

#define PAUSED_PERIOD_S 0.002
#define ROUND_SHARE 0.25 // of a core
#define SEARCH_SHARE 0.005
#define MOST_SEARCH_SHARE 0.02
#define RAREST_SEARCH_S 0.1
#define IDLE_AFTER_S 0.1
// A process that is only a fork on its way to an exec must not be traced: it may be about to gain privileges,
// or to ask its parent to trace it.
#define LEAST_CPU_S 0.0005

enum { IDLE_LOOKS = 8, MOST_WAITING = 4096 }; // a round; for the recorder

struct watched_thread {
	pid_t tid;
	char name[16];
	double looked_at, ran_at;
	struct visit_history history;
};

struct watched_process {
	struct rounds *rounds;
	pid_t pid;
	VEC(struct watched_thread) threads;
	uint64_t layout, foothold;
	struct mappings mappings;
	bool traces_itself;
	struct visit visit;
};

struct rounds {
	struct session *session;
	struct timer timer;
	VEC(struct watched_process *) processes;
	struct map known; // threads
	double woke_at, began_at, next_round, next_search, idle_before;
	double stopping_s; // lately, from the request to the stop
	bool is_going_round;
	uint64_t random;

	pthread_mutex_t lock; // for the rest
	double period_s;
	struct sightings sightings;
};

static void tell(struct watched_process *process, pid_t tid, const char *name, struct sighting sighting)
{
	struct rounds *rounds = process->rounds;
	sighting.sample.pid = process->pid;
	sighting.sample.tid = tid;
	sighting.sample.time = sighting.sample.time ?: session_time(rounds->session);
	snprintf(sighting.name, sizeof(sighting.name), "%s", name);
	LOCKED(&rounds->lock);
	if (sighting.kind == SEEN_STACK && rounds->sightings.list.count >= MOST_WAITING) {
		rounds->sightings.lost++;
		free(sighting.bytes);
	} else {
		vec_push(&rounds->sightings.list, sighting);
	}
}

// What a thread did before the first round is left out. A later one is at least as old as its clocks say.
static bool add_thread(struct watched_process *process, pid_t tid, pid_t creator)
{
	struct rounds *rounds = process->rounds;
	struct thread_state state;
	if (map_find(&rounds->known, tid) || !thread_state_read(process->pid, tid, &state) || state.has_ended)
		return false;
	map_insert(&rounds->known, tid);
	struct scheduler_clocks clocks = { 0 };
	scoped(fd) int fd = scheduler_clocks_open(process->pid, tid);
	scheduler_clocks_read(fd, &clocks);
	bool is_new = rounds->began_at > 0;
	vec_push(&process->threads,
		 { tid, .ran_at = clock_now(), .history.weighed_s = is_new ? 0 : clocks.on_cpu_s });
	double born = session_time(rounds->session) - (is_new ? clocks.on_cpu_s + clocks.ready_s : 0);
	tell(process, tid, "", (struct sighting){ SEEN_TASK, { .time = fmax(born, 0) }, creator });
	return true;
}

static void add_process(struct rounds *rounds, pid_t pid, pid_t parent)
{
	vec_each (process, &rounds->processes)
		if ((*process)->pid == pid)
			return;
	struct watched_process *process = *vec_push(&rounds->processes, ecalloc(1, sizeof(*process)));
	*process = (struct watched_process){ rounds, pid };
	add_thread(process, pid, parent);
}

static void free_process(struct watched_process *process)
{
	vec_each (thread, &process->threads)
		map_remove(&process->rounds->known, thread->tid);
	vec_free(&process->threads);
	drop_mappings(&process->mappings);
	free(process);
}

static void search(struct rounds *rounds)
{
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < rounds->processes.count; i++) {
		struct watched_process *process = rounds->processes.items[i];
		scoped(vec) pids_t tids = proc_threads(process->pid);
		scoped(vec) pids_t children = proc_children(process->pid);
		vec_each (tid, &tids)
			add_thread(process, *tid, process->pid);
		vec_each (child, &children)
			add_process(rounds, *child, process->pid);
	}
	double cost = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
	rounds->next_search =
		clock_now() + fmax(fmin(cost / SEARCH_SHARE, RAREST_SEARCH_S), cost / MOST_SEARCH_SHARE);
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
			     (struct sighting){ SEEN_MAPPING, .mapping = *mapping,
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

// True if it is running. Also tells what has changed about it.
static bool review(struct watched_process *process, struct watched_thread *thread, struct thread_state *state)
{
	if (!thread_state_read(process->pid, thread->tid, state) || state->has_ended) {
		state->has_ended = true;
		return false;
	}
	if (state->layout != process->layout) {
		drop_mappings(&process->mappings);
		tell(process, thread->tid, state->name, (struct sighting){ SEEN_EXEC });
	}
	if (strcmp(state->name, thread->name) != 0)
		tell(process, thread->tid, state->name, (struct sighting){ SEEN_NAME });
	process->layout = state->layout;
	strcpy(thread->name, state->name);
	return state->is_runnable;
}

static void look(void *process, const struct frozen_thread *thread)
{
	visit_look(&((struct watched_process *)process)->visit, thread);
}

static double book_visit(struct rounds *rounds, const struct visit *visit)
{
	double delay = visit_delay(visit, &rounds->stopping_s);
	LOCKED(&rounds->lock);
	rounds->sightings.stops++;
	rounds->sightings.delay_s += delay;
	return delay;
}

static void pass_sample_on(struct watched_process *process, struct watched_thread *thread)
{
	struct visit *visit = &process->visit;
	struct sample sample = visit->sample;
	sample.time = visit->after.time - process->rounds->session->origin;
	sample.period = sample.weight =
		visit_weigh(visit, &thread->history, book_visit(process->rounds, visit));
	if (sample.weight <= 0)
		return;
	if (!is_mapped(&process->mappings, sample.registers.value[DWARF_RIP]))
		read_mappings(process, thread->tid);
	tell(process, thread->tid, "", (struct sighting){ SEEN_STACK, sample, .bytes = take(visit->stack) });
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

static void start_visit(struct watched_process *process, const struct watched_thread *thread, double gap,
			bool shares_core)
{
	scoped(fd) int fd = scheduler_clocks_open(process->pid, thread->tid);
	struct scheduler_clocks before;
	if (!scheduler_clocks_read(fd, &before) || before.on_cpu_s < LEAST_CPU_S)
		return;
	if (!process->mappings.list.count)
		read_mappings(process, thread->tid);
	if (is_left_alone(process))
		return;
	before.time = clock_now();
	struct visit *visit = &process->visit;
	*visit = (struct visit){ thread->tid,       process->rounds->woke_at, gap,
				 .is_prompt = true, .clocks_fd = fd,          .before = before };
	if (glimpse_start((struct glimpse){ process->pid, thread->tid, look, end_visit, process,
					    &process->foothold },
			  shares_core ? 0 : ON_CORE_PATIENCE_S))
		take_fd(&fd);
	else
		visit->tid = 0;
	visit->is_prompt = false;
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
			thread->ran_at = now;
			start_visit(process, thread, gap, state.core == sched_getcpu());
		} else if (state.has_ended) {
			tell(process, thread->tid, "", (struct sighting){ SEEN_END });
			map_remove(&rounds->known, thread->tid);
			vec_swap_remove(&process->threads, i);
		}
	}
}

static void begin_round(struct rounds *rounds, double period)
{
	for (size_t i = rounds->processes.count; i--;) {
		struct watched_process *process = rounds->processes.items[i];
		if (!process->threads.count && !proc_is_running(process->pid)) {
			free_process(process);
			vec_swap_remove(&rounds->processes, i);
		}
	}
	if (rounds->began_at == 0)
		add_process(rounds, rounds->session->root->pid, 0);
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
	if (period == 0) {
		rounds->timer.due = clock_now() + PAUSED_PERIOD_S;
		return;
	}
	rounds->woke_at = clock_now();
	if (rounds->woke_at >= rounds->next_round)
		begin_round(rounds, period);
	double began = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	rounds->is_going_round = true;
	int idle_looks = 0;
	vec_each (process, &rounds->processes)
		go_round(*process, period, &idle_looks);
	if (idle_looks <= IDLE_LOOKS)
		rounds->idle_before = clock_now();
	rounds->is_going_round = false;
	double cost = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - began;
	rounds->timer.due = rounds->next_round =
		fmax(rounds->next_round, rounds->began_at + cost / ROUND_SHARE);
	LOCKED(&rounds->lock);
	rounds->sightings.own_cpu_s += cost;
}

static void on_trace_event(void *context, pid_t tid, int status)
{
	glimpse_hear(tid, status);
}

// A stopped thread waits for as long as tare does. From Linux 6.12, one that asks for short turns gets them
// sooner.
static void ask_for_short_turns(void)
{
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
	attributes.runtime_ns = 100000;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

struct rounds *rounds_start(struct session *session)
{
	struct rounds *rounds = ecalloc(1, sizeof(*rounds));
	*rounds = (struct rounds){ session,
				   { clock_now(), on_timer, rounds },
				   .random = hash_number((uint64_t)(clock_now() * 1e9)) };
	ask_for_short_turns();
	loop_add_timer(&session->main_loop, &rounds->timer);
	// The follower, if it gets to work, passes the events on.
	session->child.on_trace_event = session->child.on_trace_event ?: on_trace_event;
	return rounds;
}

void rounds_stop(struct rounds *rounds)
{
	glimpse_abandon_all();
	vec_each (process, &rounds->processes)
		free_process(*process);
	vec_free(&rounds->processes);
	drop_map(&rounds->known);
	drop_sightings(&rounds->sightings);
	free(rounds);
}

void rounds_set_period(struct rounds *rounds, double seconds)
{
	__atomic_store(&rounds->period_s, &seconds, __ATOMIC_RELAXED);
}

struct sightings rounds_take(struct rounds *rounds)
{
	LOCKED(&rounds->lock);
	struct sightings taken = rounds->sightings;
	rounds->sightings = (struct sightings){ 0 };
	return taken;
}

void drop_sightings(struct sightings *sightings)
{
	vec_each (sighting, &sightings->list)
		free(sighting->bytes);
	vec_free(&sightings->list);
}
