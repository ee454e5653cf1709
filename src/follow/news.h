// news.h: what the follower has seen, on its way to the thread that writes the profile.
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

struct news {
	enum task_event event;
	pid_t pid, tid, parent; // a `pid` of 0 makes it a notice
	double time, cpu_s;
	char *text;      // the notice, or an executed program's command; may be NULL
	uint64_t ticket; // to acknowledge it with, if a thread waits; else 0
};

typedef VEC(struct news) news_list_t;

struct news_queue {
	pthread_mutex_t lock;
	news_list_t list;
	int bell; // readable once there is news that a thread waits for
};

struct error *news_open(struct news_queue *queue);
// Takes over the text.
void news_post(struct news_queue *queue, struct news news);
// All that has been posted. Release it with drop_news_list().
news_list_t news_take(struct news_queue *queue);
void drop_news_list(news_list_t *list);
// Safe on a zeroed struct.
void drop_news_queue(struct news_queue *queue);
