#include "collect/counters/counting.h"

#include <errno.h>
#include <math.h>

#include "base/memory.h"
#include "collect/perf/access.h"

static int open_counting(const struct event *event, pid_t tid, int processor, enum count_from from)
{
	struct perf_event_attr attr = event->attr;
	attr.inherit = 1;
	attr.inherit_stat = processor >= 0;
	attr.disabled = from != COUNT_FROM_NOW;
	attr.enable_on_exec = from == COUNT_FROM_EXEC;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return perf_open(&attr, tid, processor);
}

struct error *event_open_on(struct event *event, pid_t tid, int processor, enum count_from from, int *fd)
{
	if (event->unavailable)
		return error_new("%s", event->unavailable);
	int opened = open_counting(event, tid, processor, from), errnum = errno;
	if (opened < 0 && (errnum == EACCES || errnum == EPERM) && !event->mode_given &&
	    !event->kernel_only) {
		event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		opened = open_counting(event, tid, processor, from);
		// Some units cannot tell the modes apart, and then the first refusal is the reason.
		if (opened < 0 && errno == EINVAL && event->attr.type >= PERF_TYPE_MAX)
			event->attr.exclude_kernel = event->attr.exclude_hv = 0;
		else
			errnum = errno;
	}
	if (opened < 0)
		return perf_error(errnum, &event->attr);
	*fd = opened;
	return NULL;
}

struct error *event_open(struct event *event, pid_t tid, enum count_from from, int *fd)
{
	return event_open_on(event, tid, -1, from, fd);
}

bool event_read(int fd, struct reading *reading)
{
	return read(fd, reading, sizeof(*reading)) == sizeof(*reading);
}

double reading_value(const struct reading *reading)
{
	if (reading_is_exact(reading))
		return (double)reading->count;
	return reading->running_ns
		       ? (double)reading->count * (double)reading->enabled_ns / (double)reading->running_ns
		       : NAN;
}
