// watch_list.h: the processes and threads that the rounds go to, as /proc shows them. For the main thread.
#pragma once

#include "collect/samples/stop_queue.h"
#include "collect/samples/visit.h"
#include "collect/session.h"
#include "launch/thread_state.h"

#define RAREST_SEARCH_S 0.1

struct watched_thread {
	pid_t tid;
	char name[16];
	double looked_at, ran_at, deep_until;
	struct address_range deep_stack;
	struct visit_history history;
};

struct watched_process {
	struct watch_list *watched;
	pid_t pid;
	VEC(struct watched_thread) threads;
	uint64_t layout, cave;
	struct mappings mappings;
	bool traces_itself;
	struct python_reader *python; // or NULL
	double deep_until;            // the latest of its threads'
	struct visit visit;
};

struct watch_list {
	struct session *session;
	struct stop_queue queue;
	bool holds_all; // and tells of tasks and mappings; else it has what it is given, and Python's forks
	VEC(struct watched_process *) processes;
	// Private.
	struct map known; // threads
	pids_t first_processes;
	pid_t newest_id; // on the machine, by the last update
	double next_search;
};

void watch_list_hold_all(struct watch_list *watched);
// Drops the processes that have ended or need no more visits, and finds new ones and new threads.
void watch_list_update(struct watch_list *watched);
void drop_watch_list(struct watch_list *watched);

struct watched_process *watch_list_find(const struct watch_list *watched, pid_t pid);
// With the threads that it has now.
struct watched_process *watch_list_add(struct watch_list *watched, pid_t pid);
// `runtime` may be NULL.
void watched_set_python(struct watched_process *process, const struct python_runtime *runtime);
void watched_read_mappings(struct watched_process *process, pid_t tid);
// True if the thread is running. It tells what has changed about it, and removes one that has ended.
bool watched_review(struct watched_process *process, struct watched_thread *thread,
		    struct thread_state *state);
void watched_tell(struct watched_process *process, pid_t tid, const char *name, struct stop_record record);
