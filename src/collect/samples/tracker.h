// tracker.h: follows the program's processes and threads through what a sampler tells of them, in order of
// time, and takes each sample from there to the tally. Times are on the run's clock.
#pragma once

#include "collect/samples/stack_tally.h"
#include "unwind/code_map.h"

// What the threads did between two readings of their clocks.
struct thread_activity {
	double cpu_s;
	int64_t timeslices, most_timeslices; // on a core: of all threads, and of one
	int64_t births;
};

struct tracker {
	struct session *session;
	struct stack_tally tally;
	struct map processes;            // by pid
	struct map clocks;               // by tid
	struct thread_activity activity; // adds up until its reader clears it
	bool tells_mappings;             // the sampler tells of every one; it clears this if it loses records
	bool tells_tasks;                // of each start and end; not while it has let go of the program
	int64_t lost;
	int64_t shallow_streak; // samples since the last with a deep stack
	int64_t outgrown;       // samples with more frames than a whole copy of the stack held
};

void tracker_init(struct tracker *tracker, struct session *session);
void drop_tracker(struct tracker *tracker);

// The processes that are there from the start, with their threads.
void tracker_adopt(struct tracker *tracker);
// After a time in which nothing was told: looks for new threads and processes, and gives all threads.
pids_t tracker_find_threads(struct tracker *tracker);
// The same, but only among those that have run since the last call. It also takes in their mappings.
pids_t tracker_find_active_threads(struct tracker *tracker);
// A new thread, or if `tid` is `pid` a new process. `creator` is a thread, or 0.
void tracker_start(struct tracker *tracker, pid_t pid, pid_t tid, pid_t creator, double time);
void tracker_exec(struct tracker *tracker, pid_t pid, const char *name, double time);
void tracker_rename(struct tracker *tracker, pid_t pid, pid_t tid, const char *name, double time);
void tracker_map(struct tracker *tracker, pid_t pid, const struct mapping *mapping);
// For a sampler that does not tell of mappings: reads those of one process now, or for 0 of all.
void tracker_read_mappings(struct tracker *tracker, pid_t pid);
void tracker_sample(struct tracker *tracker, const struct sample *sample);
void tracker_end_thread(struct tracker *tracker, pid_t tid, double time);
// It was found to be gone at `time`, which may be long after its end.
void tracker_miss_thread(struct tracker *tracker, pid_t tid, double time);
void tracker_end_process(struct tracker *tracker, const struct process *process, double time);
void tracker_lose(struct tracker *tracker, int64_t records);

// Of one process's threads, or for 0 of all.
void tracker_read_clocks(struct tracker *tracker, pid_t pid);
// Leaves the time so far out of the threads' figures.
void tracker_reset_clocks(struct tracker *tracker);
void tracker_flush(struct tracker *tracker, bool last);
