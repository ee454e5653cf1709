// Samples by per-thread CPU timers, where perf events are refused. The other end is target/timer.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/shared_memory.h"
#include "collect/samples/sampler.h"
#include "wire/timer_samples.h"

// The signal and the copy of the stack. There is no interrupt to pay for, since these timers ride on the
// tick.
#define SAMPLE_COST_S 10e-6
#define TIMER_SETUP_S 4e-6
#define ABANDONED_AFTER_S 10.0

struct timer_state {
	struct tracker *tracker;
	struct shared_memory memory;
	struct channel *channels, *current;
	double claimed_at[TIMER_SLOTS];
	uint32_t lost;
};

struct arrival {
	uint64_t time_ns;
	size_t slot;
};

static struct error *open_timer(struct tracker *tracker, void **state)
{
	struct session *session = tracker->session;
	if (session->options->pid)
		return error_new(
			"--sampler timer must start with the program; it cannot join one that is running");
	scoped(mem) char *library = file_in_private_lib("libtare-timer.so");
	if (access(library, R_OK) || strpbrk(library, " :"))
		return error_new("--sampler timer needs %s, at a path without spaces or colons", library);
	struct timer_state *timer = *state = ecalloc(1, sizeof(*timer));
	timer->tracker = tracker;
	TRY(shared_memory_create(&timer->memory, "tare-timer", sizeof(struct timer_channel),
				 sizeof(struct timer_channel)));
	environment_append(&session->environment, "LD_PRELOAD", ':', library);
	environment_set(&session->environment, TIMER_CHANNEL_VARIABLE, timer->memory.path);
	return NULL;
}

static struct error *prepare(void *state, struct sampler_abilities *abilities)
{
	const struct timer_state *timer = state;
	scoped(image) struct image *image = NULL;
	TRY(image_open(timer->tracker->session->program.executable, &image));
	GElf_Phdr loader;
	if (!image_program_header(image, PT_INTERP, &loader))
		return error_new("%s is linked statically, and the timer sampler is a shared library",
				 image->name);
	*abilities = (struct sampler_abilities){ .sample_s = SAMPLE_COST_S,
						 .most_rungs = MOST_RUNGS,
						 .stack_size = TIMER_STACK_SIZE,
						 .sees_kernel = true };
	return NULL;
}

static double measure_birth(const void *state)
{
	return TIMER_SETUP_S;
}

static void toggle(void *state, size_t index)
{
	struct timer_state *timer = state;
	struct timer_channel *shared = timer->memory.base;
	timer->current = &timer->channels[index];
	__atomic_store_n(&shared->period_ns, llround(1e9 * timer->current->period_s), __ATOMIC_RELAXED);
	__atomic_store_n(&shared->sampling, timer->current->scale > 0, __ATOMIC_RELAXED);
}

static struct error *attach(void *state, struct channel *channels, size_t count, bool is_running)
{
	((struct timer_state *)state)->channels = channels;
	toggle(state, 0);
	return NULL;
}

static void deliver_sample(struct timer_state *timer, const struct timer_slot *slot, double time)
{
	struct channel *channel = timer->current;
	// A thread that had the signal blocked for long must not put all that time in one place.
	double period = fmin(1e-9 * (double)slot->cpu_ns, 2 * channel->period_s + 0.02);
	struct sample sample = { .pid = slot->pid,
				 .tid = slot->tid,
				 .time = time,
				 .period = period,
				 .weight = period * channel->scale,
				 .has_registers = true };
	memcpy(sample.registers.value, slot->registers, sizeof(sample.registers.value));
	uint64_t size = __atomic_load_n(&slot->stack_size, __ATOMIC_RELAXED);
	sample.stack = (struct stack_copy){ sample.registers.value[DWARF_RSP], slot->stack,
					    MIN(size, TIMER_STACK_SIZE) };
	if (sample.weight <= 0)
		return;
	channel->taken++;
	tracker_sample(timer->tracker, &sample);
}

static void deliver(struct timer_state *timer, const struct timer_slot *slot)
{
	struct tracker *tracker = timer->tracker;
	double time = fmax(1e-9 * (double)slot->time_ns - tracker->session->origin, 0);
	scoped(mem) char *name = estrndup(slot->name, sizeof(slot->name));
	pid_t pid = slot->pid, tid = slot->tid;
	if (pid <= 0 || tid <= 0)
		return;
	switch (slot->message) {
	case TIMER_SAMPLE:
		deliver_sample(timer, slot, time);
		break;
	case TIMER_STARTED:
		tracker_start(tracker, pid, tid, slot->creator, time);
		break;
	case TIMER_EXECUTED:
		tracker_exec(tracker, pid, name, time);
		break;
	default:
		tracker_rename(tracker, pid, tid, name, time);
		tracker_end_thread(tracker, tid, time);
	}
}

static int by_time(const void *a, const void *b)
{
	return ORDER(((const struct arrival *)a)->time_ns, ((const struct arrival *)b)->time_ns);
}

static void free_slot(struct timer_state *timer, size_t index)
{
	struct timer_channel *shared = timer->memory.base;
	timer->claimed_at[index] = 0;
	__atomic_store_n(&shared->states[index], TIMER_SLOT_FREE, __ATOMIC_RELEASE);
}

static void drain(void *state)
{
	struct timer_state *timer = state;
	struct timer_channel *shared = timer->memory.base;
	const struct session *session = timer->tracker->session;
	double now = session->origin + session_time(session);
	scoped(vec) VEC(struct arrival) arrivals = { 0 };
	for (size_t i = 0; i < TIMER_SLOTS; i++) {
		uint8_t slot_state = __atomic_load_n(&shared->states[i], __ATOMIC_ACQUIRE);
		if (slot_state == TIMER_SLOT_FREE)
			continue;
		if (slot_state == TIMER_SLOT_READY && 1e-9 * (double)shared->slots[i].time_ns < now)
			vec_push(&arrivals, { shared->slots[i].time_ns, i });
		else if (timer->claimed_at[i] == 0)
			timer->claimed_at[i] = now;
		else if (now > timer->claimed_at[i] + ABANDONED_AFTER_S)
			free_slot(timer, i);
	}
	vec_sort(&arrivals, by_time);
	vec_each (arrival, &arrivals) {
		deliver(timer, &shared->slots[arrival->slot]);
		free_slot(timer, arrival->slot);
	}
	uint32_t lost = __atomic_load_n(&shared->lost, __ATOMIC_RELAXED);
	tracker_lose(timer->tracker, lost - timer->lost);
	timer->lost = lost;
}

static void close_timer(void *state)
{
	struct timer_state *timer = state;
	struct timer_channel *shared = timer->memory.base;
	if (shared) // Processes that outlive the run stop their timers.
		__atomic_store_n(&shared->period_ns, 0, __ATOMIC_RELAXED);
	shared_memory_destroy(&timer->memory);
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
