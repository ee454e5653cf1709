#include "launch/loop.h"

#include <math.h>
#include <poll.h>

#include "base/clock.h"

void loop_watch(struct loop *loop, int fd, loop_handler *readable, void *context)
{
	vec_push(&loop->watches, { fd, readable, context });
}

static struct watch *find_watch(struct loop *loop, int fd)
{
	vec_each (watch, &loop->watches)
		if (watch->fd == fd)
			return watch;
	return NULL;
}

void loop_unwatch(struct loop *loop, int fd)
{
	struct watch *watch = find_watch(loop, fd);
	if (watch)
		vec_swap_remove(&loop->watches, watch - loop->watches.items);
}

void loop_add_timer(struct loop *loop, struct timer *timer)
{
	vec_push(&loop->timers, timer);
}

void loop_turn(struct loop *loop)
{
	double now = clock_now(), first_due = now + 3600;
	vec_each (timer, &loop->timers)
		if ((*timer)->due > 0)
			first_due = fmin(first_due, (*timer)->due);
	size_t count = loop->watches.count;
	scoped(mem) struct pollfd *polled = ecalloc(count, sizeof(*polled));
	for (size_t i = 0; i < count; i++)
		polled[i] = (struct pollfd){ .fd = loop->watches.items[i].fd, .events = POLLIN };
	struct timespec timeout = timespec_from_seconds(fmax(first_due - now, 0));
	ppoll(polled, count, &timeout, NULL);

	for (size_t i = 0; i < count; i++) {
		const struct watch *watch = polled[i].revents ? find_watch(loop, polled[i].fd) : NULL;
		if (watch)
			watch->readable(watch->context);
	}
	now = clock_now();
	for (size_t i = 0; i < loop->timers.count; i++) {
		struct timer *timer = loop->timers.items[i];
		if (timer->due > 0 && timer->due <= now) {
			timer->due = 0;
			timer->fire(timer->context);
		}
	}
}

void drop_loop(struct loop *loop)
{
	vec_free(&loop->watches);
	vec_free(&loop->timers);
}
