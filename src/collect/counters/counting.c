#include "collect/counters/counting.h"

#include <errno.h>
#include <math.h>

#include "collect/perf/access.h"

static int open_counting(const struct event *event, pid_t tid, enum count_from from)
{
	struct perf_event_attr attr = event->attr;
	attr.inherit = attr.inherit_stat = attr.use_clockid = 1;
	attr.clockid = perf_dummy_event().clockid;
	attr.disabled = from != COUNT_FROM_NOW;
	attr.enable_on_exec = from == COUNT_FROM_EXEC;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return perf_open(&attr, tid, -1);
}

struct error *event_open(struct event *event, pid_t tid, enum count_from from, int *fd)
{
	if (event->unavailable)
		return error_new("%s", event->unavailable);
	int opened = open_counting(event, tid, from), errnum = errno;
	if (opened < 0 && (errnum == EACCES || errnum == EPERM) && !event->mode_given &&
	    !event->kernel_only) {
		event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		opened = open_counting(event, tid, from);
		errnum = errno;
	}
	if (opened < 0) {
		scoped(mem) char *reason = perf_explain(errnum, &event->attr);
		return error_new("%s", reason);
	}
	*fd = opened;
	return NULL;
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
