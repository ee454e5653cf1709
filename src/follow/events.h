// events.h: what the follower has seen, on its way to the thread that writes the profile.
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

// Told where tare's agent follows the program; else only the first process's start and end are. The thread
// that an event is about waits for it to be handled, if a source insists; for PROCESS_LEAVING and
// MODULE_LEAVING it otherwise waits as long as the budget allows.
enum task_event {
	PROCESS_STARTED,  // by fork
	PROCESS_EXECUTED, // a new program is mapped
	MODULE_LOADED,    // only if a source insists
	MODULE_LEAVING,   // a library with patches is about to be unmapped
	PROCESS_LEAVING,  // about to exit or exec; its memory can still be read
	PROCESS_ENDED,
};

struct follow_event {
	enum task_event kind;
	pid_t pid, tid, parent; // a `pid` of 0 makes it a notice
	double time, cpu_s;
	int failure;     // the exit status of one that ends badly, as in the table process_failure; else 0
	char *text;      // the notice, or an executed program's command; may be NULL
	uint64_t ticket; // to acknowledge it with, if a thread waits; else 0
	bool is_exit;    // a process that is leaving does so for good, not by an exec
};

typedef VEC(struct follow_event) follow_events_t;

struct event_queue {
	pthread_mutex_t lock;
	follow_events_t list;
	int wakeup; // readable once there is an event that a thread waits for
};

struct error *event_queue_open(struct event_queue *queue);
// Takes over the text.
void event_queue_post(struct event_queue *queue, struct follow_event event);
// All that has been posted. Release it with drop_follow_events().
follow_events_t event_queue_take(struct event_queue *queue);
void drop_follow_events(follow_events_t *list);
// Safe on a zeroed struct.
void drop_event_queue(struct event_queue *queue);
