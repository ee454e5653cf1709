// Samples by perf_event_open. Events that threads inherit must be bound to a processor, so each channel has
// one for each processor, and all those of a processor write to its ring.
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "collect/perf/access.h"
#include "collect/perf/ring.h"
#include "collect/samples/perf_costs.h"
#include "collect/samples/perf_records.h"

enum {
	KIB = 1024,
	ALL_RINGS_SIZE = 8192 * KIB, // the usual limit on locked memory
	LARGEST_RING = 4096 * KIB,
	USUAL_RING = 512 * KIB, // which the kernel grants for each processor besides
	SPARE_RING = 128 * KIB, // for a processor that the program is not expected on
	SMALLEST_RING = 32 * KIB,
	LARGEST_STACK = 32 * KIB,

	SAMPLES_IN_RING = 32,
	FIRST_PATIENCE = 128,
	FEW_PROCESSORS = 32,
};

// Copying one event to a new thread, and freeing it when the thread ends.
#define INHERITANCE_S 2e-6

struct processor {
	int number;
	struct perf_ring ring;
	const struct perf_event_header *next;
};

struct event_set {
	struct perf_stream stream;
	VEC(int) fds;
};

struct perf_state {
	struct tracker *tracker;
	VEC(struct processor) processors;
	struct event_set tracking, *sets; // one for each channel
	size_t set_count;
	// The first channel again, copying less of the stack. That takes a quarter off the cost of a sample,
	// so it stands in while no stack has been deep for `patience` samples.
	struct event_set shallow;
	bool is_shallow;
	int64_t patience;
	struct map streams;
	uint32_t stack_size;
	bool sees_kernel;
};

static struct error *refusal(int errnum, const struct perf_event_attr *attr)
{
	scoped(mem) char *reason = perf_explain(errnum, attr);
	return error_new("%s", reason);
}

static struct error *open_perf(struct tracker *tracker, void **state)
{
	struct perf_state *perf = *state = ecalloc(1, sizeof(*perf));
	perf->tracker = tracker;
	perf->patience = FIRST_PATIENCE;
	tracker->tells_mappings = true;
	return NULL;
}

// A record is read only after all earlier ones, whichever ring they are in: a sample needs the mappings made
// before it. Those written while this runs wait for the next time.
static void read_records(struct perf_state *perf)
{
	const struct session *session = perf->tracker->session;
	uint64_t horizon = (uint64_t)(1e9 * (session->origin + session_time(session)));
	vec_each (processor, &perf->processors) {
		perf_ring_refresh(&processor->ring);
		processor->next = perf_ring_peek(&processor->ring);
	}
	for (;;) {
		struct processor *earliest = NULL;
		uint64_t time = horizon;
		vec_each (processor, &perf->processors)
			if (processor->next && perf_record_time(processor->next) < time) {
				earliest = processor;
				time = perf_record_time(processor->next);
			}
		if (!earliest)
			return;
		perf_record_deliver(earliest->next, &perf->streams, perf->tracker);
		perf_ring_pop(&earliest->ring, earliest->next);
		earliest->next = perf_ring_peek(&earliest->ring);
	}
}

static void switch_set(const struct event_set *set, bool on)
{
	vec_each (fd, &set->fds)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static const struct event_set *set_in_use(const struct perf_state *perf, size_t channel)
{
	return channel == 0 && perf->is_shallow ? &perf->shallow : &perf->sets[channel];
}

static void toggle(void *state, size_t channel)
{
	const struct event_set *set = set_in_use(state, channel);
	switch_set(set, set->stream.channel->scale > 0);
}

static void choose_depth(struct perf_state *perf)
{
	bool suffices = perf->tracker->shallow_streak >= perf->patience;
	if (!perf->shallow.fds.count || suffices == perf->is_shallow)
		return;
	switch_set(set_in_use(perf, 0), false);
	perf->is_shallow = suffices;
	toggle(perf, 0);
	if (!suffices) // Some stacks were cut short, so be slower to try again.
		perf->patience *= 4;
}

static void drain(void *state)
{
	read_records(state);
	choose_depth(state);
}

// The ring belongs to an event of tare's main thread, so that it does not hang up when one of the program's
// ends.
static int open_ring(struct perf_ring *ring, int processor, size_t size)
{
	struct perf_event_attr attr = perf_dummy_event();
	attr.watermark = 1;
	attr.wakeup_watermark = size / 2;
	scoped(fd) int fd = perf_open(&attr, getpid(), processor);
	if (fd < 0)
		return errno;
	if (!perf_ring_map(ring, fd, size))
		return ENOMEM;
	take_fd(&fd);
	return 0;
}

static void close_rings(struct perf_state *perf)
{
	vec_each (processor, &perf->processors)
		perf_ring_close(&processor->ring);
	vec_free(&perf->processors);
}

static int open_rings(struct perf_state *perf, const cpu_set_t *expected, size_t size)
{
	scoped(vec) processors_t numbers = perf_processors();
	vec_each (number, &numbers) {
		struct processor processor = { .number = *number };
		int errnum = open_ring(&processor.ring, *number,
				       CPU_ISSET(*number, expected) ? size : MIN(size, SPARE_RING));
		if (errnum) {
			close_rings(perf);
			return errnum;
		}
		vec_push(&perf->processors, processor);
	}
	return 0;
}

static uint32_t stack_size_for(size_t ring_size)
{
	return MAX(MIN(ring_size / SAMPLES_IN_RING, LARGEST_STACK), SHALLOW_STACK_SIZE);
}

static struct error *prepare(void *state, struct sampler_abilities *abilities)
{
	struct perf_state *perf = state;
	cpu_set_t expected;
	if (sched_getaffinity(perf->tracker->session->root->pid, sizeof(expected), &expected))
		memset(&expected, 0xff, sizeof(expected));
	size_t size = LARGEST_RING;
	while (size > USUAL_RING && size * CPU_COUNT(&expected) > ALL_RINGS_SIZE)
		size /= 2;
	// Before the rings have taken all the memory that may be locked.
	perf->sees_kernel = perf_sees_kernel();
	double sample_s = perf_sample_cost(stack_size_for(size), perf->sees_kernel);
	int errnum;
	while ((errnum = open_rings(perf, &expected, size)) == ENOMEM && size > SMALLEST_RING)
		size /= 2;
	if (errnum == ENOMEM)
		return error_new(
			"too little memory may be locked; raise 'ulimit -l' or kernel.perf_event_mlock_kb");
	if (errnum)
		return refusal(errnum,
			       &(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 });
	perf->stack_size = stack_size_for(size);
	size_t processors = perf->processors.count;
	*abilities = (struct sampler_abilities){ .sample_s = sample_s,
						 .birth_s = INHERITANCE_S * (double)processors,
						 .most_rungs = processors <= 8                ? 4
							       : processors <= FEW_PROCESSORS ? 3
											      : 2,
						 .sees_kernel = perf->sees_kernel,
						 .samples_counters = true };
	return NULL;
}

static struct error *open_set(struct perf_state *perf, struct event_set *set, struct perf_event_attr attr,
			      const pids_t *tids)
{
	attr.inherit = 1;
	vec_each (tid, tids)
		vec_each (processor, &perf->processors) {
			int fd = perf_open(&attr, *tid, processor->number);
			if (fd < 0 && errno == ESRCH)
				break;
			uint64_t id = 0;
			if (fd >= 0)
				vec_push(&set->fds, fd);
			if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, processor->ring.fd) ||
			    ioctl(fd, PERF_EVENT_IOC_ID, &id))
				return refusal(errno, &attr);
			map_insert(&perf->streams, id)->pointer = &set->stream;
		}
	return NULL;
}

static void close_set(struct event_set *set)
{
	vec_each (fd, &set->fds)
		close(*fd);
	vec_free(&set->fds);
}

static struct error *open_channel(struct perf_state *perf, struct event_set *set, struct channel *channel,
				  const pids_t *tids)
{
	const struct counter *counter = channel->counter;
	// A burst of a counter's samples must not fill the ring.
	struct perf_event_attr attr =
		counter ? perf_counter_event(&counter->event, MAX(perf->stack_size / 2, SHALLOW_STACK_SIZE))
			: perf_clock_event(channel->period_s, perf->stack_size, perf->sees_kernel);
	attr.enable_on_exec = channel->scale > 0;
	set->stream = (struct perf_stream){ channel, attr.freq ? 0
						     : counter ? (double)attr.sample_period
							       : channel->period_s };
	scoped(error) struct error *error = open_set(perf, set, attr, tids);
	if (!error || !counter)
		return take(error);
	close_set(set);
	session_notice(perf->tracker->session, "%s is counted, but cannot be sampled by function",
		       counter->name);
	return NULL;
}

static struct error *attach(void *state, struct channel *channels, size_t count, bool is_running)
{
	struct perf_state *perf = state;
	struct session *session = perf->tracker->session;
	vec_each (processor, &perf->processors)
		loop_watch(&session->loop, processor->ring.fd, drain, perf);
	scoped(vec) pids_t tids = proc_threads(session->root->pid);
	struct perf_event_attr tracking = perf_tracking_event();
	tracking.disabled = tracking.enable_on_exec = !is_running;
	TRY(open_set(perf, &perf->tracking, tracking, &tids));
	perf->sets = ecalloc(count, sizeof(*perf->sets));
	perf->set_count = count;
	for (size_t i = 0; i < count; i++)
		TRY(open_channel(perf, &perf->sets[i], &channels[i], &tids));
	if (perf->stack_size == SHALLOW_STACK_SIZE || perf->processors.count > FEW_PROCESSORS)
		return NULL;
	perf->shallow.stream = perf->sets[0].stream;
	return open_set(perf, &perf->shallow,
			perf_clock_event(channels->period_s, SHALLOW_STACK_SIZE, perf->sees_kernel), &tids);
}

static double turn_cost(void *state, double period_s)
{
	return perf_turn_cost(period_s);
}

static void close_perf(void *state)
{
	struct perf_state *perf = state;
	for (size_t i = 0; i < perf->set_count; i++)
		close_set(&perf->sets[i]);
	close_set(&perf->shallow);
	close_set(&perf->tracking);
	vec_each (processor, &perf->processors)
		loop_unwatch(&perf->tracker->session->loop, processor->ring.fd);
	close_rings(perf);
	drop_map(&perf->streams);
	free(perf->sets);
	free(perf);
}

const struct sampler perf_sampler = {
	"perf", open_perf, prepare, attach, toggle, drain, turn_cost, close_perf
};
