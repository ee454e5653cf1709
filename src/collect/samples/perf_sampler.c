// Samples by perf_event_open. Events that threads inherit must be bound to a processor, so each channel has
// one for each processor, and all those of a processor write to its ring.
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/log.h"
#include "collect/perf/access.h"
#include "collect/perf/ring.h"
#include "collect/samples/perf_costs.h"
#include "collect/samples/perf_records.h"

enum {
	KIB = 1024,
	ALL_RINGS_SIZE = 8192 * KIB, // the usual limit on locked memory
	LARGEST_RING = 4096 * KIB,
	USUAL_RING = 512 * KIB, // which the kernel grants for each processor besides
	SMALLEST_RING = 32 * KIB,
	LARGEST_STACK = 32 * KIB,

	SAMPLES_IN_RING = 32,
	DEEP_SAMPLES_IN_RING = 8,
	SAMPLES_IN_SPARE_RING = 4, // for a processor that the program is not expected on
	FIRST_PATIENCE = 128,
	FEW_OUTGROWN = 3,
	FEW_TO_REOPEN = 2048,
	MOST_ATTEMPTS = 3,
	FEW_PROCESSORS = 32,
	FEW_EVENTS = 512, // to open and close several times a second
};

struct processor {
	int number;
	struct perf_ring ring;
	const struct perf_event_header *next;
	double used_s; // by the program, at `used_until`
};

struct bound_event {
	int fd;
	struct processor *processor;
};

struct event_set {
	struct perf_event_attr attr;
	struct perf_stream stream;
	VEC(struct bound_event) events;
};

struct perf_state {
	struct tracker *tracker;
	struct stops *stops;
	VEC(struct processor) processors;
	VEC(struct event_set) sets; // one for each channel, then these three
	struct event_set *tracking;
	// The first channel again, copying less of the stack. That takes a quarter off the cost of a sample,
	// so it stands in while no stack has been deep for `patience` samples.
	struct event_set *shallow; // or NULL
	struct event_set *burst;   // open only during one
	bool is_shallow;
	int64_t patience;
	struct map streams;
	double used_until;
	bool shares_events; // all threads inherited theirs, so one can hand a core over to another
	uint32_t stack_size, deep_stack_size;
	bool sees_kernel;
};

static struct error *open_perf(struct tracker *tracker, struct stops *stops, void **state)
{
	struct perf_state *perf = *state = ecalloc(1, sizeof(*perf));
	perf->tracker = tracker;
	perf->stops = stops;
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
		perf_record_deliver(earliest->next, &perf->streams, perf->tracker, perf->stops);
		perf_ring_pop(&earliest->ring, earliest->next);
		earliest->next = perf_ring_peek(&earliest->ring);
	}
}

static void switch_set(const struct event_set *set, bool on)
{
	vec_each (event, &set->events)
		ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static const struct event_set *set_in_use(const struct perf_state *perf, size_t channel)
{
	return channel == 0 && perf->is_shallow ? perf->shallow : &perf->sets.items[channel];
}

static void toggle(void *state, size_t channel)
{
	const struct event_set *set = set_in_use(state, channel);
	switch_set(set, set->stream.channel->scale > 0);
}

static void choose_depth(struct perf_state *perf)
{
	bool suffices = perf->tracker->shallow_streak >= perf->patience;
	if (!perf->shallow || suffices == perf->is_shallow)
		return;
	switch_set(set_in_use(perf, 0), false);
	perf->is_shallow = suffices;
	toggle(perf, 0);
	if (!suffices) // Some stacks were cut short, so be slower to try again.
		perf->patience *= 4;
}

// Only at its end is it known how much CPU time a burst saw, and so what its samples weigh.
static void end_burst(struct perf_state *perf)
{
	if (!perf->burst->events.count || perf->burst->stream.channel->scale > 0)
		return;
	switch_set(perf->burst, false);
	double watched_s = 0;
	vec_each (event, &perf->burst->events)
		watched_s += perf_tracked_s(event->fd);
	perf->burst->stream.channel->scale = spread_weigh_burst(&perf->tracker->tally.spread, watched_s);
	LOG("samples", "a burst saw %.1f ms of CPU time, and weighs %.0f times that", 1e3 * watched_s,
	    perf->burst->stream.channel->scale);
}

static void deepen(struct perf_state *perf);

static void drain(void *state)
{
	end_burst(state);
	read_records(state);
	choose_depth(state);
	deepen(state);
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

static uint32_t stack_size_for(size_t ring_size)
{
	return MAX(MIN(ring_size / SAMPLES_IN_RING, LARGEST_STACK), SHALLOW_STACK_SIZE);
}

static int open_rings(struct perf_state *perf, const cpu_set_t *expected, size_t size)
{
	scoped(vec) processors_t numbers = perf_processors();
	vec_each (number, &numbers) {
		struct processor processor = { .number = *number };
		int errnum = open_ring(
			&processor.ring, *number,
			CPU_ISSET(*number, expected) ? size : SAMPLES_IN_SPARE_RING * stack_size_for(size));
		if (errnum) {
			close_rings(perf);
			return errnum;
		}
		vec_push(&perf->processors, processor);
	}
	return 0;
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
		return perf_error(
			errnum, &(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 });
	perf->stack_size = stack_size_for(size);
	perf->deep_stack_size = MIN(size / DEEP_SAMPLES_IN_RING - KIB, DEEPEST_STACK_SIZE);
	size_t processors = perf->processors.count;
	*abilities = (struct sampler_abilities){ .sample_s = sample_s,
						 .most_rates = processors <= 8                ? 4
							       : processors <= FEW_PROCESSORS ? 3
											      : 2,
						 .stack_size = perf->stack_size,
						 .sees_kernel = perf->sees_kernel,
						 .samples_counters = true };
	return NULL;
}

static void close_set(struct event_set *set)
{
	vec_each (event, &set->events)
		close(event->fd);
	vec_free(&set->events);
}

// 0, or the errno.
static int open_for_thread(struct perf_state *perf, struct event_set *set, pid_t tid)
{
	vec_each (processor, &perf->processors) {
		int fd = perf_open(&set->attr, tid, processor->number);
		// The thread has ended or is closed to tare, or this kind of core lacks the event.
		if (fd < 0 &&
		    (errno == ESRCH || (errno == EACCES && tid != perf->tracker->session->root->pid) ||
		     (errno == ENOENT && set->attr.freq)))
			continue;
		uint64_t id = 0;
		if (fd >= 0)
			vec_push(&set->events, { fd, processor });
		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, processor->ring.fd) ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return errno;
		map_insert(&perf->streams, id)->pointer = &set->stream;
	}
	return 0;
}

static struct error *open_set(struct perf_state *perf, struct event_set *set, const pids_t *tids)
{
	int errnum = 0;
	for (size_t i = 0; !errnum && i < tids->count; i++)
		errnum = open_for_thread(perf, set, tids->items[i]);
	const struct counter *counter = set->stream.channel ? set->stream.channel->counter : NULL;
	if (counter && (errnum || !set->events.count)) {
		close_set(set);
		session_notice(perf->tracker->session, "%s is counted, but cannot be sampled by function",
			       counter->name);
		return NULL;
	}
	return errnum ? perf_error(errnum, &set->attr) : NULL;
}

static struct event_set *add_set(struct perf_state *perf, struct perf_event_attr attr,
				 struct channel *channel)
{
	attr.inherit = 1;
	double period = !channel || attr.freq ? 0
			: channel->counter    ? (double)attr.sample_period
					      : channel->period_s;
	return vec_push(&perf->sets, { attr, { channel, period } });
}

static void add_sets(struct perf_state *perf, struct channel *channels, size_t count, bool is_running)
{
	vec_reserve(&perf->sets, count + 3);
	// A burst of a counter's samples must not fill the ring.
	uint32_t counter_stack_size = MAX(perf->stack_size / 2, SHALLOW_STACK_SIZE);
	for (struct channel *channel = channels; channel < channels + count; channel++) {
		struct perf_event_attr attr =
			channel->counter
				? perf_counter_event(&channel->counter->event, counter_stack_size)
				: perf_clock_event(channel->period_s, perf->stack_size, perf->sees_kernel);
		attr.enable_on_exec = channel->scale > 0 && !is_running;
		attr.disabled = channel->scale == 0 || !is_running;
		add_set(perf, attr, channel);
	}
	struct perf_event_attr tracking = perf_tracking_event();
	tracking.disabled = tracking.enable_on_exec = !is_running;
	perf->tracking = add_set(perf, tracking, NULL);
	if (perf->stack_size > SHALLOW_STACK_SIZE && perf->processors.count <= FEW_PROCESSORS)
		perf->shallow = add_set(
			perf, perf_clock_event(channels->period_s, SHALLOW_STACK_SIZE, perf->sees_kernel),
			channels);
	perf->burst = add_set(perf, (struct perf_event_attr){ 0 }, NULL);
}

static void let_go(void *state)
{
	struct perf_state *perf = state;
	vec_each (set, &perf->sets)
		close_set(set);
	read_records(perf);
	drop_map(&perf->streams);
	perf->shares_events = false;
}

static bool has_newcomer(const pids_t *tids, const pids_t *before)
{
	scoped(map) struct map known = { 0 };
	vec_each (tid, before)
		map_insert(&known, *tid);
	vec_each (tid, tids)
		if (!map_find(&known, *tid))
			return true;
	return false;
}

static struct error *attach(void *state, struct channel *channels, size_t count, bool is_running)
{
	struct perf_state *perf = state;
	struct session *session = perf->tracker->session;
	vec_each (processor, &perf->processors)
		loop_watch(&session->loop, processor->ring.fd, drain, perf);
	add_sets(perf, channels, count, is_running);
	// A task that starts meanwhile may have inherited any part of the events, so they are opened anew.
	for (int attempt = 1;; attempt++) {
		scoped(vec) pids_t tids = tracker_find_threads(perf->tracker);
		perf->shares_events = tids.count == 1;
		for (struct event_set *set = perf->sets.items; set < perf->burst; set++)
			TRY(open_set(perf, set, &tids));
		scoped(vec) pids_t after = is_running ? tracker_find_threads(perf->tracker) : (pids_t){ 0 };
		if (!has_newcomer(&after, &tids) || attempt == MOST_ATTEMPTS)
			break;
		let_go(perf);
	}
	if (is_running)
		tracker_read_mappings(perf->tracker, 0);
	return NULL;
}

static bool can_let_go(const void *state)
{
	const struct perf_state *perf = state;
	return perf->tracker->clocks.count * perf->processors.count * 2 <= FEW_EVENTS;
}

// A thread that may not be observed any more, since it changed its user, is left out.
static void reopen_set(struct perf_state *perf, struct event_set *set, const pids_t *tids)
{
	set->attr.enable_on_exec = 0;
	set->attr.disabled = set != perf->tracking;
	vec_each (tid, tids)
		if (open_for_thread(perf, set, *tid) == EMFILE)
			session_notice(
				perf->tracker->session,
				"some threads are not sampled: too many open files; raise 'ulimit -Hn'");
}

// Java's stacks can be hundreds of frames deep, and BLAS kernels have buffers in theirs. Other programs do
// not pay for the room in the rings.
static void deepen(struct perf_state *perf)
{
	size_t events = perf->tracker->clocks.count * perf->processors.count * perf->sets.count;
	if (perf->tracker->outgrown <= FEW_OUTGROWN || perf->stack_size >= perf->deep_stack_size ||
	    events > FEW_TO_REOPEN)
		return;
	perf->stack_size = perf->deep_stack_size;
	perf->shares_events = false;
	scoped(vec) pids_t tids = tracker_find_threads(perf->tracker);
	for (struct event_set *set = perf->sets.items; set < perf->tracking; set++) {
		if (set->stream.channel->counter)
			continue;
		set->attr.sample_stack_user = perf->stack_size;
		if (!set->events.count) // It has let go.
			continue;
		close_set(set);
		reopen_set(perf, set, &tids);
		toggle(perf, set - perf->sets.items);
	}
}

static void take_hold(void *state, struct channel *burst)
{
	struct perf_state *perf = state;
	scoped(vec) pids_t tids = (burst ? tracker_find_active_threads : tracker_find_threads)(perf->tracker);
	if (!burst) {
		for (struct event_set *set = perf->sets.items; set < perf->burst; set++)
			reopen_set(perf, set, &tids);
		tracker_read_mappings(perf->tracker, 0);
		return;
	}
	reopen_set(perf, perf->tracking, &tids);
	*perf->burst =
		(struct event_set){ perf_clock_event(burst->period_s,
						     perf->is_shallow ? SHALLOW_STACK_SIZE : perf->stack_size,
						     perf->sees_kernel),
				    { burst, burst->period_s } };
	perf->burst->attr.inherit = 1;
	perf->burst->attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	reopen_set(perf, perf->burst, &tids);
	switch_set(perf->burst, true);
}

static double measure_birth(const void *state)
{
	const struct perf_state *perf = state;
	return perf_birth_cost((perf->sets.count - 1) * perf->processors.count);
}

static double coming_and_going_s(void *state)
{
	struct perf_state *perf = state;
	if (!perf->shares_events)
		return INFINITY;
	scoped(mem) double *used_s = ecalloc(perf->processors.count, sizeof(*used_s));
	vec_each (event, &perf->tracking->events)
		used_s[event->processor - perf->processors.items] += perf_tracked_s(event->fd);
	double now = session_time(perf->tracker->session), sum = 0;
	vec_each (processor, &perf->processors) {
		double had = used_s[processor - perf->processors.items] - processor->used_s;
		sum += fmax(fmin(had, now - perf->used_until - had), 0);
		processor->used_s += had;
	}
	perf->used_until = now;
	return sum;
}

static void close_perf(void *state)
{
	struct perf_state *perf = state;
	vec_each (set, &perf->sets)
		close_set(set);
	vec_each (processor, &perf->processors)
		loop_unwatch(&perf->tracker->session->loop, processor->ring.fd);
	close_rings(perf);
	drop_map(&perf->streams);
	vec_free(&perf->sets);
	free(perf);
}

const struct sampler perf_sampler = {
	.name = "perf",
	.open = open_perf,
	.prepare = prepare,
	.attach = attach,
	.toggle = toggle,
	.drain = drain,
	.measure_timeslices = perf_timeslice_costs,
	.measure_birth = measure_birth,
	.coming_and_going_s = coming_and_going_s,
	.can_let_go = can_let_go,
	.let_go = let_go,
	.take_hold = take_hold,
	.close = close_perf,
};
