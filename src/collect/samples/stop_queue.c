#include "collect/samples/stop_queue.h"

#include <math.h>

#include "base/thread.h"

#define MOST_LOOKING_S 0.0002

enum { MOST_WAITING = 4096 };

void stop_queue_add(struct stop_queue *queue, struct stop_record record)
{
	LOCKED(&queue->lock);
	if (record.kind != SEEN_STACK || queue->records.list.count < MOST_WAITING) {
		vec_push(&queue->records.list, record);
	} else {
		queue->records.lost++;
		drop_stop_record(&record);
	}
}

void stop_queue_book(struct stop_queue *queue, int stops, double delay_s, double own_cpu_s)
{
	LOCKED(&queue->lock);
	queue->records.stops += stops;
	queue->records.delay_s += delay_s;
	queue->records.own_cpu_s += own_cpu_s;
}

struct stop_records stop_queue_take(struct stop_queue *queue)
{
	LOCKED(&queue->lock);
	struct stop_records taken = queue->records;
	// Rounds that found nothing to stop are part of what the next stop costs.
	queue->records =
		(struct stop_records){ .own_cpu_s = taken.stops ? 0 : fmin(taken.own_cpu_s, MOST_LOOKING_S) };
	return taken;
}

void drop_stop_record(struct stop_record *record)
{
	free(record->bytes);
	drop_python_stack(&record->python);
}

void drop_stop_records(struct stop_records *records)
{
	vec_each (record, &records->list)
		drop_stop_record(record);
	vec_free(&records->list);
}
