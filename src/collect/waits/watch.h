// watch.h: one thread, from look to look, and the rows that come of that.
#pragma once

#include "collect/timeline.h"
#include "collect/waits/blocked_time.h"
#include "collect/waits/reader.h"

// What all watches share.
struct watcher {
	struct session *session;
	struct wait_reader reader;
	struct timeline timeline;
	struct map by_tid; // the watches
	struct map rows;   // of wait_stack, by a hash of the key
};

struct thread_watch {
	struct task_files files;
	pid_t tid;
	double calm_since; // no wait of its has begun or ended
	bool is_gone;

	// Private.
	bool has_begun;
	struct blocked_time time;
	struct visitor visitor;
	double began_at; // the current wait, as far as the timeline has yet to hear of it
	double most_blocked_s, written_cpu_s;
};

void watcher_init(struct watcher *watcher, struct session *session);
void watcher_write(struct watcher *watcher);
// The row of its present wait, or 0. This adds to no figure, since the moment is not a fair one.
int64_t watcher_find_wait(struct watcher *watcher, const struct thread *thread);
void drop_watcher(struct watcher *watcher);

struct thread_watch *watch_start(struct watcher *watcher, struct thread *thread);
void watch_look(struct watcher *watcher, struct thread_watch *watch);
// The sampler reads every thread's clocks now and then, which is all that a sleeper needs. Gives whether they
// show that the thread has run since the last look.
bool watch_overhear(struct watcher *watcher, struct thread_watch *watch);
bool watch_has_ended(const struct thread_watch *watch);
void watch_write(struct watcher *watcher, struct thread_watch *watch);
// Writes and frees it.
void watch_end(struct watcher *watcher, struct thread_watch *watch);
void watch_free(struct thread_watch *watch);
