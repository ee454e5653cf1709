// Samples where perf events are refused: a timer of tare's own stops each running thread for an instant.
#include <errno.h>
#include <math.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "collect/samples/sampler.h"
#include "collect/samples/visit.h"

struct timer_state {
	struct stops *stops;
	struct channel *channels;
};

static struct error *open_timer(struct tracker *tracker, struct stops *stops, void **state)
{
	struct timer_state *timer = *state = ecalloc(1, sizeof(*timer));
	*timer = (struct timer_state){ stops };
	tracker->tells_tasks = false;
	return NULL;
}

// Neither call can succeed, but each says whether it is allowed.
static struct error *prepare(void *state, struct sampler_abilities *abilities)
{
	pid_t pid = ((const struct timer_state *)state)->stops->tracker->session->root->pid;
	struct iovec nowhere = { NULL, 1 };
	if ((ptrace(PTRACE_GETSIGINFO, pid, 0, 0) && errno != ESRCH) ||
	    (process_vm_readv(pid, &nowhere, 1, &nowhere, 1, 0) && errno != EFAULT))
		return error_os(errno, "without perf events samples need ptrace, which is refused");
	if (!scheduler_clocks_of(getpid(), gettid()).timeslices)
		return error_new("without perf events samples need the threads' clocks, which this kernel "
				 "does not keep");
	*abilities = (struct sampler_abilities){ .sample_s = STANDARD_STOP_S,
						 .most_rates = MOST_RATES,
						 .stack_size = VISIT_STACK_SIZE,
						 .sees_kernel = true,
						 .is_by_stops = true };
	return NULL;
}

static double measure_birth(const void *state)
{
	return 0;
}

static void toggle(void *state, size_t index)
{
	struct timer_state *timer = state;
	const struct channel *channel = &timer->channels[index];
	stops_set_period(timer->stops, channel->scale > 0 ? channel->period_s : 0);
}

static struct error *attach(void *state, struct channel *channels, size_t count, bool is_running)
{
	struct timer_state *timer = state;
	timer->channels = channels;
	stops_take_over(timer->stops);
	toggle(state, 0);
	return NULL;
}

static void drain(void *state)
{
	stops_deliver(((struct timer_state *)state)->stops, INFINITY);
}

const struct sampler timer_sampler = {
	.name = "timer",
	.open = open_timer,
	.prepare = prepare,
	.attach = attach,
	.toggle = toggle,
	.drain = drain,
	.measure_birth = measure_birth,
	.close = free,
};
