// Samples where perf events are refused: a timer of tare's own stops each running thread for an instant.
#include <errno.h>
#include <math.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "collect/samples/rounds.h"
#include "collect/samples/sampler.h"
#include "collect/samples/visit.h"

// A stop's cost varies a hundredfold with the load. The governor is told of stops of this one cost, as many
// as make up the delay, and its period is stretched to match.
#define STANDARD_STOP_S 30e-6
#define MOST_STRETCH 20
#define MEMORY_S 0.2
#define PRIOR_STOPS 2

struct timer_state {
	struct tracker *tracker;
	struct rounds *rounds;
	struct channel *channels, *current;
	double cost_s, stops; // lately; with tare's own work where that takes a core from the program
	double booked_at;
	double unbooked_s; // less than a standard stop
};

static struct error *open_timer(struct tracker *tracker, void **state)
{
	struct timer_state *timer = *state = ecalloc(1, sizeof(*timer));
	*timer = (struct timer_state){ tracker };
	tracker->tells_tasks = false;
	return NULL;
}

// Neither call can succeed, but each says whether it is allowed.
static struct error *prepare(void *state, struct sampler_abilities *abilities)
{
	pid_t pid = ((const struct timer_state *)state)->tracker->session->root->pid;
	struct iovec nowhere = { NULL, 1 };
	if ((ptrace(PTRACE_GETSIGINFO, pid, 0, 0) && errno != ESRCH) ||
	    (process_vm_readv(pid, &nowhere, 1, &nowhere, 1, 0) && errno != EFAULT))
		return error_os(errno, "without perf events samples need ptrace, which is refused");
	scoped(fd) int fd = scheduler_clocks_open(getpid(), gettid());
	struct scheduler_clocks clocks;
	if (!scheduler_clocks_read(fd, &clocks) || !clocks.turns)
		return error_new("without perf events samples need the threads' clocks, which this kernel "
				 "does not keep");
	*abilities = (struct sampler_abilities){ .sample_s = STANDARD_STOP_S,
						 .most_rungs = MOST_RUNGS,
						 .stack_size = VISIT_STACK_SIZE,
						 .sees_kernel = true };
	return NULL;
}

static double measure_birth(const void *state)
{
	return 0;
}

static void set_period(struct timer_state *timer)
{
	const struct session *session = timer->tracker->session;
	bool is_free = !isnan(session->options->sample_hz) || !budget_is_limited(&session->budget);
	double dearness = (timer->cost_s / STANDARD_STOP_S + PRIOR_STOPS) / (timer->stops + PRIOR_STOPS);
	double stretch = is_free ? 1 : fmin(dearness, MOST_STRETCH);
	double period = fmax(timer->current->period_s * stretch, is_free ? 0 : 1 / FASTEST_HZ);
	rounds_set_period(timer->rounds, timer->current->scale > 0 ? period : 0);
}

static void toggle(void *state, size_t index)
{
	struct timer_state *timer = state;
	timer->current = &timer->channels[index];
	set_period(timer);
}

static struct error *attach(void *state, struct channel *channels, size_t count, bool is_running)
{
	struct timer_state *timer = state;
	timer->channels = channels;
	timer->rounds = rounds_start(timer->tracker->session);
	toggle(state, 0);
	return NULL;
}

static void deliver(struct tracker *tracker, struct sighting *sighting)
{
	const struct sample *sample = &sighting->sample;
	switch (sighting->kind) {
	case SEEN_TASK:
		if (!map_find(&tracker->clocks, sample->tid))
			tracker_start(tracker, sample->pid, sample->tid, sighting->creator, sample->time);
		break;
	case SEEN_NAME:
		tracker_rename(tracker, sample->pid, sample->tid, sighting->name, sample->time);
		break;
	case SEEN_EXEC:
		tracker_exec(tracker, sample->pid, sighting->name, sample->time);
		break;
	case SEEN_MAPPING:
		sighting->mapping.path = sighting->bytes;
		tracker_map(tracker, sample->pid, &sighting->mapping);
		break;
	case SEEN_END:
		tracker_end_thread(tracker, sample->tid, sample->time);
		break;
	default:
		tracker_sample(tracker, sample);
	}
}

static void book(struct timer_state *timer, const struct sightings *sightings)
{
	double standard_stops = floor((timer->unbooked_s += sightings->delay_s) / STANDARD_STOP_S);
	timer->current->taken += (int64_t)standard_stops;
	timer->unbooked_s -= standard_stops * STANDARD_STOP_S;
	double fullness = budget_balance(&timer->tracker->session->budget).crowd.fullness;
	double now = clock_now(), fading = exp((timer->booked_at - now) / MEMORY_S);
	timer->booked_at = now;
	timer->cost_s = fading * timer->cost_s + sightings->delay_s +
			(sightings->stops ? fullness * sightings->own_cpu_s : 0);
	timer->stops = fading * timer->stops + (double)sightings->stops;
	set_period(timer);
}

static void drain(void *state)
{
	struct timer_state *timer = state;
	scoped(sightings) struct sightings sightings = rounds_take(timer->rounds);
	vec_each (sighting, &sightings.list)
		deliver(timer->tracker, sighting);
	tracker_lose(timer->tracker, sightings.lost);
	book(timer, &sightings);
}

static void close_timer(void *state)
{
	struct timer_state *timer = state;
	if (timer->rounds)
		rounds_stop(timer->rounds);
	free(timer);
}

const struct sampler timer_sampler = {
	.name = "timer",
	.open = open_timer,
	.prepare = prepare,
	.attach = attach,
	.toggle = toggle,
	.drain = drain,
	.measure_birth = measure_birth,
	.close = close_timer,
};
