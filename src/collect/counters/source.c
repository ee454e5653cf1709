// Counts the perf events named with -e: in all, over time, and by process and thread.
#include <math.h>

#include "collect/counters/events.h"
#include "collect/counters/tree_count.h"
#include "collect/session.h"
#include "launch/running.h"
#include "profile/names.h"

#define FINEST_INTERVAL_S 0.01
#define READING_SHARE 0.002 // of the time: a reading interrupts each thread that is running

enum { MOST_POINTS = 512, LONG_ENOUGH_NS = 50000000 };

struct point {
	double time, value;
};

struct live_counter {
	struct counter counter;
	struct session *session;
	struct tree_count count;
	VEC(struct point) series;
	struct map threads; // by row: the sum of its parts
};

struct counters {
	struct session *session;
	VEC(struct live_counter) list;
	struct timer start;
	bool counting;
	double began_at, interval, next_reading;
};

static struct error *open_counters(struct session *session, void **state)
{
	scoped(strings) strings_t names = event_names_rejoin(&session->options->events);
	vec_each (name, &names) {
		if (event_is_foreign(*name))
			continue;
		struct counter counter = { 0 };
		TRY(event_find(*name, &counter.event));
		counter.id = profile_counter(session->profile, *name, counter.event.unit,
					     counter.event.description, "sum");
		counter.name = take(*name);
		struct counters *counters = *state = *state ?: ecalloc(1, sizeof(*counters));
		counters->session = session;
		vec_push(&counters->list, { counter, session });
	}
	return NULL;
}

// For a program that tare has reaped, wait4() counts these without any rights.
static bool is_known_from_usage(const struct live_counter *live)
{
	const struct record_options *options = live->session->options;
	const struct event *event = &live->counter.event;
	return live->counter.not_measured && !event->unavailable && !options->pid && options->delay <= 0 &&
	       event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

static void open_counter(struct live_counter *live, const pids_t *tids, enum count_from from)
{
	struct counter *counter = &live->counter;
	struct event *event = &counter->event;
	scoped(error) struct error *refusal = tree_count_open(&live->count, event, tids, from);
	if (refusal)
		counter->not_measured = estrdup(error_message(refusal));
	if (is_known_from_usage(live))
		session_notice(live->session, "%s is known only as a total: %s", counter->name,
			       counter->not_measured);
	else if (refusal)
		session_notice(live->session, "%s is not measured: %s", counter->name, counter->not_measured);
	else if (event->attr.exclude_kernel && !event->mode_given && !event_is_clock(event))
		session_notice(live->session, "counters leave out what happens inside system calls; "
					      "'sysctl kernel.perf_event_paranoid=1' lets them count it");
	if (!refusal && live->count.lacking)
		session_notice(live->session, "%s counts only on the %zu of %zu cores that have it",
			       counter->name, live->count.processors - live->count.lacking,
			       live->count.processors);
}

static void start_counting(void *context)
{
	struct counters *counters = context;
	vec_each (live, &counters->list)
		tree_count_enable(&live->count);
	counters->counting = true;
	counters->began_at = session_time(counters->session);
}

static struct error *attach(void *state)
{
	struct counters *counters = state;
	struct session *session = counters->session;
	counters->counting = !session->options->pid && session->options->delay <= 0;
	counters->interval = FINEST_INTERVAL_S;
	scoped(vec) pids_t tids = { 0 };
	vec_each (process, &session->tasks.running) {
		scoped(error) struct error *refusal =
			session->options->pid ? running_check((*process)->pid) : NULL;
		scoped(vec) pids_t own = refusal ? (pids_t){ 0 } : proc_threads((*process)->pid);
		vec_each (tid, &own)
			vec_push(&tids, *tid);
	}
	vec_each (live, &counters->list)
		open_counter(live, &tids, counters->counting ? COUNT_FROM_EXEC : COUNT_WHEN_ENABLED);
	vec_each (live, &counters->list)
		if (!live->counter.not_measured)
			vec_push(&session->counters, &live->counter);
	counters->start = (struct timer){ 0, start_counting, counters };
	loop_add_timer(&session->loop, &counters->start);
	return NULL;
}

static void schedule_start(struct counters *counters)
{
	if (!counters->counting)
		counters->start.due = counters->session->origin + counters->session->options->delay;
}

static void on_task_event(void *state, enum task_event event, struct thread *thread)
{
	schedule_start(state);
}

static void add_thread_count(void *context, pid_t pid, pid_t tid, struct reading part)
{
	struct live_counter *live = context;
	struct tasks *tasks = &live->session->tasks;
	struct thread *thread = (pid ? NULL : tasks_find_thread(tasks, tid))
					?: tasks_thread(tasks, pid ?: live->session->root->pid, tid,
							session_time(live->session));
	struct map_entry *entry = map_insert(&live->threads, thread->id);
	if (!entry->pointer)
		entry->pointer = ecalloc(1, sizeof(struct reading));
	reading_add(entry->pointer, part);
}

static struct reading read_total(const struct live_counter *live)
{
	return tree_count_join(tree_count_total(&live->count));
}

static void extend_series(struct live_counter *live, double time)
{
	struct reading total = read_total(live);
	if (!live->counter.not_measured && !isnan(reading_value(&total)))
		vec_push(&live->series, { time, reading_value(&total) });
}

static void thin_series(struct counters *counters, double now)
{
	vec_each (live, &counters->list) {
		live->series.count /= 2;
		for (size_t i = 0; i < live->series.count; i++)
			live->series.items[i] = live->series.items[2 * i + 1];
	}
	counters->interval = fmax(2 * counters->interval, 2 * now / MOST_POINTS);
}

static void take_reading(struct counters *counters, double now)
{
	double before = clock_own_cpu();
	bool full = false;
	vec_each (live, &counters->list) {
		extend_series(live, now);
		full |= live->series.count > MOST_POINTS;
	}
	double spent = clock_own_cpu() - before;
	budget_charge(&counters->session->budget, COST_COUNTERS, exactly(spent));
	if (full)
		thin_series(counters, now);
	counters->next_reading = now + fmax(counters->interval, spent / READING_SHARE);
}

static void beat(void *state)
{
	struct counters *counters = state;
	struct session *session = counters->session;
	schedule_start(counters);
	double now = session_time(session);
	if (counters->counting && (now >= counters->next_reading || session->ended_at > 0))
		take_reading(counters, now);
	// So that a thread is known, with its parent and start, before its count is.
	session_catch_up(session);
	vec_each (live, &counters->list)
		tree_count_ended(&live->count, add_thread_count, live);
}

#define STARVED "it never got one of the processor's counters; ask for fewer events"

static void write_value(const struct live_counter *live, int64_t thread, double value, bool exact,
			const char *not_measured)
{
	profile_write(live->session->profile,
		      "INSERT INTO counter_value VALUES (?1, ?2, (SELECT process FROM thread WHERE id = ?3), "
		      "?3, ?4, ?5, ?6)",
		      live->session->run, live->counter.id, sql_id(thread), round(value), exact,
		      isnan(value) ? not_measured : NULL);
}

static void write_total(const struct live_counter *live, bool counting)
{
	const struct child *child = &live->session->child;
	if (is_known_from_usage(live) && child->ended) {
		write_value(live, 0, (double)(child->usage.ru_nvcsw + child->usage.ru_nivcsw), true, NULL);
	} else if (live->counter.not_measured || !counting) {
		write_value(live, 0, NAN, true, live->counter.not_measured ?: "the delay had not passed");
	} else {
		struct reading total = read_total(live);
		write_value(live, 0, reading_value(&total), reading_is_exact(&total), STARVED);
	}
}

static bool is_first_thread(const struct live_counter *live, const struct thread *thread)
{
	vec_each (part, &live->count.parts)
		if (part->tid == thread->tid)
			return true;
	return false;
}

// Else a first thread's remainder holds the counts of others.
static bool has_every_report(const struct live_counter *live)
{
	map_each (entry, &live->session->tasks.threads) {
		const struct thread *thread = entry->pointer;
		if (!map_find(&live->threads, thread->id) && !is_first_thread(live, thread) &&
		    proc_is_running(thread->tid))
			return false;
	}
	return live->count.is_whole;
}

static void write_threads(struct live_counter *live)
{
	struct session *session = live->session;
	tree_count_ended(&live->count, add_thread_count, live);
	bool is_whole = has_every_report(live);
	if (!is_whole)
		session_notice(session,
			       "counters: threads that outlived the run, or ended too many at once, are "
			       "counted with the thread that they descend from");
	tree_count_remainders(&live->count, add_thread_count, live);
	map_each (entry, &live->threads) {
		struct reading reading = tree_count_join(*(struct reading *)entry->pointer);
		write_value(live, (int64_t)entry->key, reading_value(&reading),
			    is_whole && reading_is_exact(&reading), STARVED);
	}
	profile_write(session->profile,
		      "INSERT INTO counter_value SELECT run, counter, process, NULL, sum(value), "
		      "min(exact AND value IS NOT NULL), iif(count(value), NULL, min(not_measured)) "
		      "FROM counter_value WHERE counter = ? AND thread IS NOT NULL GROUP BY process",
		      live->counter.id);
}

// Some hypervisors offer counters that never move.
static void doubt_zero(struct live_counter *live)
{
	struct counter *counter = &live->counter;
	struct reading total = read_total(live);
	if (counter->not_measured || !event_always_happens(&counter->event) || total.count ||
	    total.running_ns < LONG_ENOUGH_NS)
		return;
	counter->not_measured = estrdup("its counter never moved; a virtual machine needs its PMU turned on");
	session_notice(live->session, "%s is not measured: %s", counter->name, counter->not_measured);
	live->series.count = 0;
}

static void write_point(const struct live_counter *live, struct point point)
{
	profile_write(live->session->profile, "INSERT INTO counter_series VALUES (?, ?, NULL, ?, ?)",
		      live->session->run, live->counter.id, point.time, round(point.value));
}

static void flush(void *state, bool last)
{
	struct counters *counters = state;
	struct session *session = counters->session;
	vec_each (live, &counters->list) {
		doubt_zero(live);
		profile_write(session->profile, "DELETE FROM counter_value WHERE counter = ?",
			      live->counter.id);
		profile_write(session->profile, "DELETE FROM counter_series WHERE counter = ?",
			      live->counter.id);
		write_total(live, counters->counting);
		if (live->series.count)
			write_point(live, (struct point){ counters->began_at, 0 });
		vec_each (point, &live->series)
			write_point(live, *point);
		if (last && counters->counting && !live->counter.not_measured)
			write_threads(live);
	}
}

static void close_counters(void *state)
{
	struct counters *counters = state;
	vec_each (live, &counters->list) {
		drop_tree_count(&live->count);
		map_each (entry, &live->threads)
			free(entry->pointer);
		drop_map(&live->threads);
		vec_free(&live->series);
		free(live->counter.name);
		free(live->counter.not_measured);
	}
	vec_free(&counters->list);
	free(counters);
}

static struct error *list_events(char *const *program, event_visitor *visit, void *context)
{
	events_list(visit, context);
	return NULL;
}

const struct source counters_source = {
	.name = "counters",
	.open = open_counters,
	.attach = attach,
	.task_event = on_task_event,
	.beat = beat,
	.flush = flush,
	.close = close_counters,
	.list_events = list_events,
};
