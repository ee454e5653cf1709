// Where threads wait, by looking at them from outside, in rounds. docs/waits.md explains it.
//
//   rounds --> watch --> reader --> calls, sites
//                +-----> blocked_time --> profile
//
// The program pays nothing but tare's own CPU time, which the session books where no core is idle.
#include <math.h>

#include "base/log.h"
#include "base/random.h"
#include "collect/monitor.h"
#include "collect/waits/watch.h"

// Choices of policy.
#define FIRST_ROUND_S 0.01 // a shorter run is spared the reading of its modules
#define SHORTEST_PERIOD_S 0.002
#define LONGEST_PERIOD_S 0.01 // of a long run, which has observations enough
#define CORE_SHARE 0.08       // with few threads
#define MANY_THREADS 30.0     // halve that: the sampler and the saves pay for each
#define LONGEST_GAP_S 0.1     // after that it is left to the sampler's readings of its clocks
#define WAKING_CREEP_S 2e-7
#define NAMED_HASTE 3
#define YOUNG_S 0.5 // since a thread was born, others are expected

struct slot {
	double due; // on the run's clock
	struct thread_watch *watch;
};

struct waits {
	struct session *session;
	struct watcher watcher;
	VEC(struct slot) slots;
	struct timer timer;
	double rests_until, born_at;
	double round_s, own_cpu_s; // lately, and in all
	double ended_cpu_s, waking_s;
	struct cores cores; // the program's, after -p
	double throttled_before_s;
	uint64_t random;
};

static const struct cores *cores_of(const struct waits *waits)
{
	return waits->session->options->pid ? &waits->cores : &waits->session->cores;
}

// A thread in which nothing has changed for a while is left alone for a share of that while. Slow calls need
// the first wait after it too.
static double calm_gap(const struct waits *waits, double calm_s)
{
	double threads = (double)waits->slots.count, gap = calm_s * (4 + threads) / 64;
	return waits->session->options->includes.count ? fmin(gap, threads * threads * 1e-5) : gap;
}

static void look_at_due(struct waits *waits, double now)
{
	// Those that are looked at last find the core taken for longest.
	size_t count = waits->slots.count, first = random_next(&waits->random);
	for (size_t i = 0; i < count; i++) {
		struct slot *slot = &waits->slots.items[(first % count + i) % count];
		struct thread_watch *watch = slot->watch;
		if (slot->due > now)
			continue;
		if (!watch_has_ended(watch))
			watch_look(&waits->watcher, watch);
		double gap = calm_gap(waits, now - watch->calm_since);
		bool is_left = watch->is_gone || watch_has_ended(watch) || gap > LONGEST_GAP_S;
		slot->due = is_left ? INFINITY : now + gap;
		if (is_left)
			task_files_close(&watch->files);
	}
}

// A round takes a core only from a program that wants one just then. Slow calls get more of the budget.
static double felt_share(const struct session *session)
{
	return monitor_demand(session) / (session->options->includes.count ? NAMED_HASTE : 1);
}

// A round that opens a module or meets many new threads says little of the next.
static double rest_after(struct waits *waits, double cpu_s, double now)
{
	struct session *session = waits->session;
	waits->round_s += (fmin(cpu_s, 2 * waits->round_s + 1e-4) - waits->round_s) / 8;
	double period = session->options->includes.count
				? SHORTEST_PERIOD_S
				: fmin(fmax(now / 1500, SHORTEST_PERIOD_S), LONGEST_PERIOD_S);
	double share = CORE_SHARE / (1 + (double)waits->slots.count / MANY_THREADS);
	double rest = fmax(fmax(period, waits->round_s / share),
			   budget_rest_after(&session->budget, waits->round_s * felt_share(session), now));
	LOG("waits", "a round took %.0f us, and the next is in %.1f ms", 1e6 * cpu_s, 1e3 * rest);
	return rest * (0.6 + 0.8 * random_unit(&waits->random)); // out of step with the program
}

static bool may_look(const struct waits *waits)
{
	struct session *session = waits->session;
	return session->is_sampled && session->ended_at == 0 && !budget_is_spent(&session->budget);
}

static void arm(struct waits *waits, double now)
{
	double due = now < waits->born_at + YOUNG_S ? now : INFINITY;
	vec_each (slot, &waits->slots)
		due = slot->due < due ? slot->due : due;
	waits->timer.due = isfinite(due) ? waits->session->origin + fmax(due, waits->rests_until) : 0;
}

static void go_round(struct waits *waits, double waking_s)
{
	struct session *session = waits->session;
	if (!may_look(waits))
		return;
	double began = clock_own_cpu();
	if (session_time(session) < waits->born_at + YOUNG_S)
		session_catch_up(session);
	double caught_up = clock_own_cpu();
	look_at_due(waits, session_time(session));
	waits->ended_cpu_s = clock_own_cpu();
	// The sampler would have had to read its records anyway.
	double cpu_s = waits->ended_cpu_s - caught_up + fmin(caught_up - began, waits->waking_s) + waking_s;
	double now = session_time(session);
	waits->own_cpu_s += cpu_s;
	waits->rests_until = now + rest_after(waits, cpu_s, now);
	arm(waits, now);
}

// What the thread has used since the last round is the cost of waking, and of whatever else it has done.
static void on_timer(void *state)
{
	struct waits *waits = state;
	waits->waking_s = fmin(clock_own_cpu() - waits->ended_cpu_s, waits->waking_s + WAKING_CREEP_S);
	go_round(waits, waits->waking_s);
}

static struct error *open_waits(struct session *session, void **state)
{
	if (session->options->sample_hz == 0)
		return NULL;
	struct waits *waits = *state = ecalloc(1, sizeof(*waits));
	*waits = (struct waits){ session, .timer = { 0, on_timer, waits },
				 .rests_until = session->options->delay +
						(session->options->includes.count ? 0 : FIRST_ROUND_S),
				 .born_at = -INFINITY, .random = hash_number(ticks_now()) };
	watcher_init(&waits->watcher, session);
	return NULL;
}

static struct error *attach(void *state)
{
	struct waits *waits = state;
	struct session *session = waits->session;
	if (session->options->pid)
		cores_find(&waits->cores, session->root->pid);
	waits->throttled_before_s = cores_throttled(cores_of(waits));
	loop_add_timer(&session->loop, &waits->timer);
	return NULL;
}

static void thread_added(void *state, struct thread *thread)
{
	struct waits *waits = state;
	vec_push(&waits->slots, { 0, watch_start(&waits->watcher, thread) });
	waits->born_at = thread->start_s > 0 ? thread->start_s : waits->born_at;
}

static int64_t find_wait(void *state, const struct thread *thread)
{
	return watcher_find_wait(&((struct waits *)state)->watcher, thread);
}

static void review(struct waits *waits)
{
	for (size_t i = waits->slots.count; i--;) {
		struct slot *slot = &waits->slots.items[i];
		if (watch_has_ended(slot->watch)) {
			watch_end(&waits->watcher, slot->watch);
			vec_swap_remove(&waits->slots, i);
		} else if (!slot->watch->is_gone && watch_overhear(&waits->watcher, slot->watch)) {
			slot->due = 0;
		}
	}
}

static void beat(void *state)
{
	struct waits *waits = state;
	review(waits);
	double now = session_time(waits->session);
	arm(waits, now);
	waits->ended_cpu_s = clock_own_cpu();
	// A round that is due anyway spares a waking.
	if (waits->timer.due > 0 && waits->timer.due <= clock_now())
		go_round(waits, 0);
}

static void flush(void *state, bool last)
{
	struct waits *waits = state;
	struct session *session = waits->session;
	review(waits);
	if (waits->own_cpu_s == 0)
		return;
	vec_each (slot, &waits->slots)
		watch_write(&waits->watcher, slot->watch);
	watcher_write(&waits->watcher);
	struct sites *sites = &waits->watcher.reader.sites;
	profile_write(session->profile, "REPLACE INTO wait_run VALUES (?, ?, ?, ?, ?)", session->run,
		      sites_bare_stack(sites, "[ready]"), sites_bare_stack(sites, "[not seen]"),
		      cores_throttled(cores_of(waits)) - waits->throttled_before_s, waits->own_cpu_s);
	if (last)
		sites_write_lines(sites);
	if (last && waits->watcher.reader.was_refused)
		session_notice(session,
			       "some waits are not seen: tare may not read a process that has changed its "
			       "user or made itself undumpable; see 'tare doctor'");
}

static void close_waits(void *state)
{
	struct waits *waits = state;
	vec_each (slot, &waits->slots)
		watch_free(slot->watch);
	vec_free(&waits->slots);
	drop_watcher(&waits->watcher);
	drop_cores(&waits->cores);
	free(waits);
}

const struct source waits_source = {
	.name = "waits",
	.open = open_waits,
	.attach = attach,
	.thread_added = thread_added,
	.find_wait = find_wait,
	.beat = beat,
	.flush = flush,
	.close = close_waits,
};
