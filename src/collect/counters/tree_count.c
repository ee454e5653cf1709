#include "collect/counters/tree_count.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "collect/perf/access.h"

enum { ALL_RINGS_SIZE = 256 * 1024, LARGEST_RING = 128 * 1024, SMALLEST_RING = 4096 };
enum { READING_TIME_NS = 100000 };

struct report {
	struct perf_event_header header;
	uint32_t pid, tid;
	struct reading reading;
};

static struct error *open_parts(struct tree_count *count, struct event *event, pid_t tid,
				enum count_from from)
{
	scoped(vec) processors_t processors = perf_processors();
	count->processors = processors.count;
	count->lacking = 0;
	vec_each (processor, &processors) {
		struct count_part part = { .tid = tid };
		scoped(error) struct error *refusal = event_open_on(event, tid, *processor, from, &part.fd);
		if (refusal && (error_errno(refusal) != ENOENT || ++count->lacking == count->processors))
			return take(refusal);
		part.only_times = refusal != NULL;
		if (part.only_times)
			TRY(event_open_on(&(struct event){ .attr = perf_dummy_event() }, tid, *processor,
					  from, &part.fd));
		vec_push(&count->parts, part);
	}
	// To switch faster, the kernel swaps the events of threads that inherited all theirs. If a descendant
	// got the originals it would end without a report; one event that is not inherited prevents that.
	struct perf_event_attr anchor = perf_dummy_event();
	vec_push(&count->anchors, perf_open(&anchor, tid, -1));
	return NULL;
}

static void map_rings(struct tree_count *count)
{
	size_t size = LARGEST_RING;
	while (size > SMALLEST_RING && size * count->parts.count > ALL_RINGS_SIZE)
		size /= 2;
	count->is_whole = true;
	vec_each (part, &count->parts)
		count->is_whole &= perf_ring_map(&part->reports, part->fd, size);
}

struct error *tree_count_open(struct tree_count *count, struct event *event, const pids_t *tids,
			      enum count_from from)
{
	count->can_multiplex = event->attr.type != PERF_TYPE_SOFTWARE;
	vec_each (tid, tids) {
		scoped(error) struct error *refusal = open_parts(count, event, *tid, from);
		if (refusal && (tids->count == 1 || proc_is_running(*tid))) {
			drop_tree_count(count);
			return take(refusal);
		}
	}
	map_rings(count);
	return NULL;
}

void tree_count_enable(const struct tree_count *count)
{
	vec_each (part, &count->parts)
		ioctl(part->fd, PERF_EVENT_IOC_ENABLE, 0);
}

// Time on a core that lacks the event is taken out of the time for which each part was enabled, so that it is
// not mistaken for multiplexing.
static struct reading contribution(const struct tree_count *count, const struct count_part *part,
				   struct reading reading)
{
	if (!part->only_times)
		return reading;
	return (struct reading){ .enabled_ns = reading.enabled_ns - count->processors * reading.running_ns };
}

struct reading tree_count_total(const struct tree_count *count)
{
	struct reading sum = { 0 }, reading;
	vec_each (part, &count->parts)
		if (event_read(part->fd, &reading))
			reading_add(&sum, contribution(count, part, reading));
	return sum;
}

// Each part is enabled whenever the thread runs, and running only while that is on its processor. They are
// read one after another, so the times never agree to the last digit.
struct reading tree_count_join(const struct tree_count *count, struct reading sum)
{
	sum.enabled_ns = MAX((int64_t)sum.enabled_ns, 0) / MAX(count->processors, 1);
	uint64_t slack_ns = sum.enabled_ns / 200 + (count->lacking ? READING_TIME_NS : 0);
	if (!count->can_multiplex || sum.running_ns + slack_ns >= sum.enabled_ns)
		sum.enabled_ns = sum.running_ns;
	return sum;
}

static void read_reports(struct tree_count *count, struct count_part *part, count_visitor *visit,
			 void *context)
{
	struct perf_ring *ring = &part->reports;
	perf_ring_refresh(ring);
	// The kernel owns up to a loss only with its next record, which may never come.
	count->is_whole &= ring->head - ring->tail + 2 * sizeof(struct report) < ring->size;
	for (const struct perf_event_header *record; (record = perf_ring_peek(ring));
	     perf_ring_pop(ring, record)) {
		const struct report *report = (const void *)record;
		count->is_whole &= record->type != PERF_RECORD_LOST;
		if (record->type != PERF_RECORD_READ || record->size < sizeof(*report))
			continue;
		reading_add(&part->reported, report->reading);
		visit(context, (pid_t)report->pid, (pid_t)report->tid,
		      contribution(count, part, report->reading));
	}
}

void tree_count_ended(struct tree_count *count, count_visitor *visit, void *context)
{
	vec_each (part, &count->parts)
		if (part->reports.control)
			read_reports(count, part, visit, context);
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole - MIN(whole, part);
}

void tree_count_remainders(const struct tree_count *count, pid_t pid, count_visitor *visit, void *context)
{
	struct reading all;
	vec_each (part, &count->parts)
		if (event_read(part->fd, &all))
			visit(context, pid, part->tid,
			      contribution(
				      count, part,
				      (struct reading){ less(all.count, part->reported.count),
							less(all.enabled_ns, part->reported.enabled_ns),
							less(all.running_ns, part->reported.running_ns) }));
}

void drop_tree_count(struct tree_count *count)
{
	vec_each (part, &count->parts) {
		if (part->reports.control)
			perf_ring_close(&part->reports);
		else
			close(part->fd);
	}
	vec_each (anchor, &count->anchors)
		drop_fd(anchor);
	vec_free(&count->parts);
	vec_free(&count->anchors);
}
