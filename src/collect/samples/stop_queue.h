// stop_queue.h: what the rounds have seen, on its way from the main thread to the recorder.
#pragma once

#include <pthread.h>

#include "launch/proc.h"
#include "unwind/python/reader.h"
#include "unwind/sample.h"

struct stop_record {
	enum { SEEN_TASK, SEEN_NAME, SEEN_EXEC, SEEN_MAPPING, SEEN_STACK, SEEN_END } kind;
	struct sample sample; // but for a stack, only says who and when
	pid_t creator;
	char name[16];
	struct mapping mapping;
	void *bytes;                 // the stack or the path; to be freed
	struct python_stack *python; // likewise
};

// What has happened since the last stop_queue_take().
struct stop_records {
	VEC(struct stop_record) list;
	int64_t stops, lost;
	double delay_s, own_cpu_s;
};

struct stop_queue {
	pthread_mutex_t lock;
	struct stop_records records;
};

// It takes over what the record points to. A stack is lost if too many wait.
void stop_queue_add(struct stop_queue *queue, struct stop_record record);
void stop_queue_book(struct stop_queue *queue, int stops, double delay_s, double own_cpu_s);
struct stop_records stop_queue_take(struct stop_queue *queue);
void drop_stop_record(struct stop_record *record);
void drop_stop_records(struct stop_records *records);
