#include "collect/waits/watch.h"

#include <math.h>

#include "collect/look.h"

#define CLOCK_NOISE_S 0.005 // see scheduler_clocks.h
#define LONGEST_UNTOLD_S 10 // a wait reaches the timeline when it ends, or after this

enum {
	MOST_KEPT_OPEN = 768, // by descriptor number
	MOST_ROWS = 100000,   // later ones go to the pooled thread
};

void watcher_init(struct watcher *watcher, struct session *session)
{
	*watcher = (struct watcher){ session,
				     { .sites.session = session, .objects.variables.session = session } };
}

void watcher_write(struct watcher *watcher)
{
	struct timeline *timeline = &watcher->timeline;
	struct profile *profile = watcher->session->profile;
	sites_write(&watcher->reader.sites);
	if (!timeline->sealed && timeline->slices.count)
		profile_write(profile, "DELETE FROM wait_slice");
	timeline_write(timeline, profile, "INSERT INTO wait_slice VALUES (?, ?, ?, ?, ?)");
}

int64_t watcher_find_wait(struct watcher *watcher, const struct thread *thread)
{
	struct thread_watch *watch = map_pointer(&watcher->by_tid, thread->tid);
	struct wait_observation observation;
	if (!watch || watch_has_ended(watch) ||
	    !wait_reader_observe(&watcher->reader, &watch->files, NULL, &observation))
		return 0;
	if (watch->files.call_fd >= MOST_KEPT_OPEN)
		task_files_close(&watch->files);
	return observation.wait ? wait_row(&watcher->reader.sites, observation.wait) : 0;
}

void drop_watcher(struct watcher *watcher)
{
	drop_wait_reader(&watcher->reader);
	drop_timeline(&watcher->timeline);
	drop_map(&watcher->by_tid);
	drop_map(&watcher->rows);
}

struct thread_watch *watch_start(struct watcher *watcher, struct thread *thread)
{
	struct thread_watch *watch = ecalloc(1, sizeof(*watch));
	*watch = (struct thread_watch){ { thread, -1, -1 }, thread->tid, session_time(watcher->session) };
	return map_insert(&watcher->by_tid, thread->tid)->pointer = watch;
}

// A pooled thread's struct becomes another's in the end.
bool watch_has_ended(const struct thread_watch *watch)
{
	const struct thread *thread = watch->files.thread;
	return thread->tid != watch->tid || thread->ended || thread->process->ended;
}

// It counts from where the sampler does, so that the two agree.
static bool begin(struct watcher *watcher, struct thread_watch *watch)
{
	const struct thread *thread = watch->files.thread;
	if (!watch->has_begun && thread->first_clocks.time >= watcher->session->options->delay) {
		watch->time = (struct blocked_time){ thread->first_clocks, thread->first_clocks };
		watch->written_cpu_s = thread->first_clocks.on_cpu_s;
		watch->visitor.is_awaited |= thread == watcher->session->root->main_thread;
		watch->has_begun = true;
	}
	return watch->has_begun;
}

static void add_slice(struct watcher *watcher, struct thread_watch *watch, double until)
{
	const struct thread *thread = watch->files.thread;
	if (watch->time.current && !thread->pooled && until > watch->began_at)
		timeline_add(&watcher->timeline, thread->id,
			     wait_row(&watcher->reader.sites, watch->time.current), until,
			     until - watch->began_at);
	watch->began_at = until;
}

static void take_in(struct watcher *watcher, struct thread_watch *watch,
		    const struct wait_observation *observation)
{
	struct blocked_time *time = &watch->time;
	const struct scheduler_clocks *clocks = &observation->clocks;
	struct look look = { watch->files.thread,
			     time->last.time,
			     clocks->time,
			     clocks->on_cpu_s - time->last.on_cpu_s,
			     clocks->ready_s - time->last.ready_s,
			     .is_same = observation->is_same };
	if (observation->is_same) {
		blocked_time_continue(time, look.time);
	} else {
		double blocked = fmax(look.time - look.from - look.on_cpu_s - look.ready_s, 0);
		look.edge_s = time->current && observation->wait ? blocked / 2 : blocked;
		bool has_changed = time->current || observation->wait;
		add_slice(watcher, watch, look.from + look.edge_s);
		watch->began_at = look.time - look.edge_s;
		blocked_time_observe(time, *clocks, observation->wait);
		if (has_changed || blocked_time_total(time) > watch->most_blocked_s + CLOCK_NOISE_S) {
			watch->most_blocked_s = fmax(watch->most_blocked_s, blocked_time_total(time));
			watch->calm_since = look.time;
		}
	}
	if (observation->wait)
		site_visit(observation->wait->site, &watch->visitor);
	look.stack = time->current ? wait_row(&watcher->reader.sites, time->current) : 0;
	session_announce_look(watcher->session, &look);
}

void watch_look(struct watcher *watcher, struct thread_watch *watch)
{
	if (!begin(watcher, watch))
		return;
	struct wait_observation observation;
	watch->is_gone = !wait_reader_observe(&watcher->reader, &watch->files,
					      watch->time.current ? &watch->time.last : NULL, &observation);
	if (!watch->is_gone && observation.clocks.timeslices)
		take_in(watcher, watch, &observation);
	struct thread_watch *joined = map_pointer(&watcher->by_tid, observation.joined);
	if (joined)
		joined->visitor.is_awaited = true;
	if (watch->is_gone || watch->files.call_fd >= MOST_KEPT_OPEN ||
	    watch->files.clocks_fd >= MOST_KEPT_OPEN)
		task_files_close(&watch->files);
}

bool watch_overhear(struct watcher *watcher, struct thread_watch *watch)
{
	const struct scheduler_clocks *clocks = &watch->files.thread->clocks, *last = &watch->time.last;
	if (!watch->has_begun || clocks->time <= last->time)
		return !watch->has_begun;
	if (!watch->time.current || clocks->timeslices != last->timeslices)
		return true;
	take_in(watcher, watch, &(struct wait_observation){ *clocks, .is_same = true });
	return false;
}

static int64_t row_owner(struct watcher *watcher, const struct thread *thread, const struct wait *wait)
{
	uint64_t key = hash_number((uintptr_t)wait) + thread->id;
	if (watcher->rows.count < MOST_ROWS)
		map_insert(&watcher->rows, key);
	return map_find(&watcher->rows, key) ? thread->id : tasks_pooled_thread(&watcher->session->tasks);
}

void watch_write(struct watcher *watcher, struct thread_watch *watch)
{
	struct blocked_time *time = &watch->time;
	if (time->last.time > watch->began_at + LONGEST_UNTOLD_S)
		add_slice(watcher, watch, time->last.time);
	site_add_time(NULL, &watch->visitor, time->last.on_cpu_s - watch->written_cpu_s);
	watch->written_cpu_s = time->last.on_cpu_s;
	scoped(vec) wait_shares_t shares = blocked_time_settle(time);
	vec_each (share, &shares) {
		struct wait *wait = share->wait;
		wait->seconds += share->certain_s + share->estimated_s;
		site_add_time(wait->site, &watch->visitor, share->certain_s + share->estimated_s);
		profile_write(watcher->session->profile,
			      "INSERT INTO wait_stack VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO "
			      "UPDATE SET "
			      "observations = observations + ?4, certain_us = certain_us + ?5, "
			      "estimated_us = estimated_us + ?6, variance = variance + ?7",
			      row_owner(watcher, watch->files.thread, wait),
			      wait_row(&watcher->reader.sites, wait), wait->object, share->observations,
			      llround(1e6 * share->certain_s), llround(1e6 * share->estimated_s),
			      share->variance);
	}
}

void watch_end(struct watcher *watcher, struct thread_watch *watch)
{
	const struct thread *thread = watch->files.thread;
	if (watch->has_begun && thread->tid == watch->tid) {
		if (watch_overhear(watcher, watch))
			take_in(watcher, watch, &(struct wait_observation){ thread->clocks });
		double end = thread->ended ? thread->end_s : thread->process->end_s;
		add_slice(watcher, watch, end);
		blocked_time_end(&watch->time, end, thread->cpu_s);
		watch_write(watcher, watch);
	}
	if (map_pointer(&watcher->by_tid, watch->tid) == watch)
		map_remove(&watcher->by_tid, watch->tid);
	watch_free(watch);
}

void watch_free(struct thread_watch *watch)
{
	task_files_close(&watch->files);
	drop_blocked_time(&watch->time);
	drop_map(&watch->visitor.sites);
	free(watch);
}
