// tree_count.h: one event's count in a process tree, as a whole and thread by thread.
//
// The kernel adds the counts of all that descends from a thread into that thread's event, and reports each
// descendant's own when it ends. What is left over is the first thread's. Only an event that is bound to a
// processor can have a ring for those reports, so every count comes in one part for each processor.
//
// A part's own enabled time is not used: Linux 5.13 to 6.14 leave out the time for which a descendant's event
// had been off the processor when that ended. An event that counts nothing is never multiplexed, and times
// it.
#pragma once

#include "collect/counters/counting.h"
#include "collect/perf/ring.h"
#include "launch/proc.h"

struct count_part {
	pid_t tid;
	int fd;
	bool is_clock; // it tells for how long the event should have been counting on that processor
	struct perf_ring reports; // zeroed if no memory could be locked for it
	struct reading reported;  // their sum
};

// Zero-initialised it is ready to be opened.
struct tree_count {
	VEC(struct count_part) parts;
	VEC(int) anchors;
	size_t processors, lacking; // of a hybrid processor, some may lack the event
	bool can_multiplex;
	bool is_whole; // every thread that ended has been reported
};

// Called for each part of a thread's count. `pid` is 0 for a thread that the count was opened on.
typedef void count_visitor(void *context, pid_t pid, pid_t tid, struct reading part);

// For the threads that exist now. Fails as event_open() does.
struct error *tree_count_open(struct tree_count *count, struct event *event, const pids_t *tids,
			      enum count_from from);
void tree_count_enable(const struct tree_count *count);
// The sum of all parts so far.
struct reading tree_count_total(const struct tree_count *count);
// Visits the descendants that have ended since the last call.
void tree_count_ended(struct tree_count *count, count_visitor *visit, void *context);
// Visits the first threads, each with what its descendants have not reported.
void tree_count_remainders(const struct tree_count *count, count_visitor *visit, void *context);
// A sum of parts as one reading.
struct reading tree_count_join(struct reading sum);
void drop_tree_count(struct tree_count *count);

static inline void reading_add(struct reading *sum, struct reading part)
{
	sum->count += part.count;
	sum->enabled_ns += part.enabled_ns;
	sum->running_ns += part.running_ns;
}
