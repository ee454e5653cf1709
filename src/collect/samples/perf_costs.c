#include "collect/samples/perf_costs.h"

#include <math.h>
#include <sys/ioctl.h>

#include "base/thread.h"
#include "collect/perf/access.h"
#include "collect/perf/ring.h"
#include "collect/samples/perf_records.h"

#define GUESSED_SAMPLE_S 20e-6
#define GUESSED_TIMESLICE_S 5e-6
#define LEAST_TIMESLICE_S 0.1e-6
#define TRIAL_PERIOD_S 60e-6
#define LATE_PERIOD_S 1.0
#define LONGEST_TRIAL_S 0.003

enum { TRIALS = 7, TRIAL_EVENTS = 16, TRIAL_RING_SIZE = 1 << 18 };

static int by_value(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

// Whatever else the machine does only adds to a trial.
static double lower_quartile(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return values[count / 4];
}

// Watches the clock, and keeps each jump across which the ring grew. The sample may fall just outside the
// pair of readings that saw it, so a jump spans two rounds.
static size_t time_samples(struct perf_ring *ring, double jumps[static TRIALS])
{
	size_t count = 0;
	double start = clock_now(), before = start, latest = start;
	while (count < TRIALS && latest < start + LONGEST_TRIAL_S) {
		uint64_t head = ring->head;
		perf_ring_refresh(ring);
		double now = clock_now();
		if (ring->head != head) {
			jumps[count++] = now - before;
			latest = now;
		}
		before = latest;
		latest = now;
	}
	return count;
}

double perf_sample_cost(uint32_t stack_size, bool in_kernel)
{
	struct perf_event_attr attr = perf_clock_event(TRIAL_PERIOD_S, stack_size, in_kernel);
	scoped(fd) int fd = perf_open(&attr, 0, -1);
	struct perf_ring ring;
	if (fd < 0 || !perf_ring_map(&ring, fd, TRIAL_RING_SIZE))
		return GUESSED_SAMPLE_S;
	double jumps[TRIALS];
	ioctl(take_fd(&fd), PERF_EVENT_IOC_ENABLE, 0);
	size_t count = time_samples(&ring, jumps);
	perf_ring_close(&ring);
	return count >= TRIALS / 2 ? lower_quartile(jumps, count) : GUESSED_SAMPLE_S;
}

// NAN if the event cannot be opened.
static double time_requests(struct perf_event_attr attr, unsigned long first, unsigned long second)
{
	scoped(fd) int fd = perf_open(&attr, 0, -1);
	if (fd < 0)
		return NAN;
	double trials[TRIALS];
	for (size_t i = 0; i < TRIALS; i++) {
		double start = clock_now();
		ioctl(fd, first, 0);
		ioctl(fd, second, 0);
		trials[i] = clock_now() - start;
	}
	return lower_quartile(trials, TRIALS);
}

static double time_on_and_off(struct perf_event_attr attr)
{
	return time_requests(attr, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE);
}

// Turning an event on and off does to its timer what getting and leaving a core does, and to the thread's
// other events twice that.
struct timeslice_costs perf_timeslice_costs(void)
{
	double calls = time_requests(perf_dummy_event(), PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_DISABLE);
	double no_timer = time_on_and_off(perf_dummy_event());
	double late_timer = time_on_and_off(perf_clock_event(LATE_PERIOD_S, 0, false));
	double early_timer = time_on_and_off(perf_clock_event(TRIAL_PERIOD_S, 0, false));
	struct timespec tick = { .tv_nsec = 4000000 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	double tick_s = 1e-9 * (double)tick.tv_nsec;
	if (isnan(calls + no_timer + late_timer + early_timer))
		return (struct timeslice_costs){ GUESSED_TIMESLICE_S / 5, GUESSED_TIMESLICE_S / 5,
						 GUESSED_TIMESLICE_S, tick_s };
	return (struct timeslice_costs){ .attached_s = fmax((no_timer - calls) / 2, LEAST_TIMESLICE_S),
					 .timer_s = fmax(late_timer - no_timer, LEAST_TIMESLICE_S),
					 .alarm_s = fmax(early_timer - late_timer, LEAST_TIMESLICE_S),
					 .tick_s = tick_s };
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static double time_birth(void)
{
	double trials[TRIALS];
	for (size_t i = 0; i < TRIALS; i++) {
		double start = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
		pthread_t thread;
		if (!thread_start(&thread, do_nothing, NULL))
			pthread_join(thread, NULL);
		trials[i] = clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start;
	}
	return lower_quartile(trials, TRIALS);
}

double perf_birth_cost(size_t events)
{
	int fds[TRIAL_EVENTS];
	double alone = time_birth();
	for (size_t i = 0; i < TRIAL_EVENTS; i++) {
		struct perf_event_attr attr = perf_clock_event(LATE_PERIOD_S, 0, false);
		attr.inherit = 1;
		fds[i] = perf_open(&attr, 0, -1);
	}
	double inheriting = time_birth();
	for (size_t i = 0; i < TRIAL_EVENTS; i++)
		drop_fd(&fds[i]);
	return fmax((inheriting - alone) / TRIAL_EVENTS, LEAST_TIMESLICE_S) * (double)events;
}
