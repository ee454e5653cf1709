#include "follow/news.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/thread.h"

struct error *news_open(struct news_queue *queue)
{
	queue->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return queue->bell < 0 ? error_os(errno, "create an event") : NULL;
}

void news_post(struct news_queue *queue, struct news news)
{
	LOCKED(&queue->lock);
	vec_push(&queue->list, news);
	if (news.ticket)
		eventfd_write(queue->bell, 1);
}

news_list_t news_take(struct news_queue *queue)
{
	LOCKED(&queue->lock);
	eventfd_t rings;
	if (queue->list.count)
		eventfd_read(queue->bell, &rings);
	news_list_t taken = queue->list;
	queue->list = (news_list_t){ 0 };
	return taken;
}

void drop_news_list(news_list_t *list)
{
	vec_each (news, list)
		free(news->text);
	vec_free(list);
}

void drop_news_queue(struct news_queue *queue)
{
	drop_news_list(&queue->list);
	if (queue->bell > 0)
		close(queue->bell);
}
