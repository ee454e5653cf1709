#include "collect/counters/tree_count.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "collect/perf/access.h"

enum { ALL_RINGS_SIZE = 256 * 1024, LARGEST_RING = 128 * 1024, SMALLEST_RING = 4096 };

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
		if (refusal)
			continue;
		vec_push(&count->parts, part);
		if (!count->can_multiplex)
			continue;
		part.is_clock = true;
		TRY(event_open_on(&(struct event){ .attr = perf_dummy_event() }, tid, *processor, from,
				  &part.fd));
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

static struct reading contribution(const struct count_part *part, struct reading reading)
{
	return part->is_clock ? (struct reading){ .enabled_ns = reading.running_ns }
			      : (struct reading){ reading.count, .running_ns = reading.running_ns };
}

// A clock starts after its event and is read before it, so that the moments between are not taken for
// multiplexing.
struct reading tree_count_total(const struct tree_count *count)
{
	struct reading sum = { 0 }, reading;
	for (size_t i = count->parts.count; i--;)
		if (event_read(count->parts.items[i].fd, &reading))
			reading_add(&sum, contribution(&count->parts.items[i], reading));
	return sum;
}

// Before Linux 6.2 the two are switched one after the other, so the times never agree to the last digit.
struct reading tree_count_join(struct reading sum)
{
	if (sum.running_ns + sum.enabled_ns / 200 >= sum.enabled_ns)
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
		visit(context, (pid_t)report->pid, (pid_t)report->tid, contribution(part, report->reading));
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

void tree_count_remainders(const struct tree_count *count, count_visitor *visit, void *context)
{
	struct reading all;
	for (size_t i = count->parts.count; i--;) {
		const struct count_part *part = &count->parts.items[i];
		if (event_read(part->fd, &all))
			visit(context, 0, part->tid,
			      contribution(part, (struct reading){
							 less(all.count, part->reported.count),
							 less(all.enabled_ns, part->reported.enabled_ns),
							 less(all.running_ns, part->reported.running_ns) }));
	}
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
