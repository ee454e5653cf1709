#include "follow/events.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/thread.h"

struct error *event_queue_open(struct event_queue *queue)
{
	queue->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return queue->wakeup < 0 ? error_os(errno, "create an event") : NULL;
}

void event_queue_post(struct event_queue *queue, struct follow_event event)
{
	LOCKED(&queue->lock);
	vec_push(&queue->list, event);
	if (event.ticket)
		eventfd_write(queue->wakeup, 1);
}

follow_events_t event_queue_take(struct event_queue *queue)
{
	LOCKED(&queue->lock);
	eventfd_t rings;
	if (queue->list.count)
		eventfd_read(queue->wakeup, &rings);
	follow_events_t taken = queue->list;
	queue->list = (follow_events_t){ 0 };
	return taken;
}

void drop_follow_events(follow_events_t *list)
{
	vec_each (event, list)
		free(event->text);
	vec_free(list);
}

void drop_event_queue(struct event_queue *queue)
{
	drop_follow_events(&queue->list);
	if (queue->wakeup > 0)
		close(queue->wakeup);
}
