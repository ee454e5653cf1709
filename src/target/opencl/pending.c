#include "target/opencl/pending.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "target/device/allowance.h"

enum { BATCH = 64, CLOCK_STRIDE = 16, MOST_QUEUES = 64 };

struct pending {
	cl_event event;
	uint32_t command;
	bool fills_host_memory;
};

// Guards the list, and the private part of every queue.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *listed; // the queues that have pending commands
static unsigned added;
static _Atomic unsigned host_fills;
static struct allowance prompt_harvests = { .parts = 400, .burst_ns = 1000000 };

static struct pending *nth(const struct queue *queue, size_t index)
{
	return &queue->pending[(queue->first + index) & (queue->capacity - 1)];
}

static bool make_room(struct queue *queue)
{
	if (queue->count < queue->capacity)
		return true;
	size_t capacity = queue->capacity ? 2 * queue->capacity : BATCH;
	struct pending *grown = calloc(capacity, sizeof(*grown));
	if (!grown)
		return false;
	for (size_t i = 0; i < queue->count; i++)
		grown[(queue->first + i) & (capacity - 1)] = *nth(queue, i);
	free(queue->pending);
	queue->pending = grown;
	queue->capacity = capacity;
	return true;
}

static bool read_time(cl_event event, cl_profiling_info which, uint64_t *time)
{
	return !next.clGetEventProfilingInfo(event, which, sizeof(*time), time, NULL);
}

// One that failed is finished too.
static bool is_finished(cl_event event)
{
	cl_int state = CL_COMPLETE;
	next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, NULL);
	return state <= CL_COMPLETE;
}

// On a queue that keeps its order, how many commands at the front are finished. Each question takes a lock
// that the driver's threads want too, so it asks few.
static size_t count_finished(const struct pending *batch, size_t count)
{
	if (is_finished(batch[count - 1].event))
		return count;
	size_t low = 0, high = count - 1;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (is_finished(batch[middle].event))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// The time of queueing serves only to align the clocks, so a few commands are enough.
static struct timing_record read_timing(const struct pending *pending, bool with_queued)
{
	struct timing_record timing = { .header.id = pending->command };
	if (!read_time(pending->event, CL_PROFILING_COMMAND_START, &timing.start) ||
	    !read_time(pending->event, CL_PROFILING_COMMAND_END, &timing.end))
		timing.start = timing.end = 0;
	else if (with_queued)
		read_time(pending->event, CL_PROFILING_COMMAND_QUEUED, &timing.queued);
	return timing;
}

// Reports and releases the finished commands of a batch. Moves the rest to its front, and returns their
// number.
static size_t harvest_batch(struct pending *batch, size_t count, bool in_order, bool all_finished)
{
	struct timing_record timings[BATCH];
	size_t finished = 0, unfinished = 0;
	size_t front = all_finished ? count : in_order ? count_finished(batch, count) : 0;
	for (size_t i = 0; i < count; i++) {
		if (i >= front && (in_order || !is_finished(batch[i].event))) {
			batch[unfinished++] = batch[i];
			continue;
		}
		timings[finished] = read_timing(&batch[i], finished % CLOCK_STRIDE < 2);
		finished++;
		if (batch[i].fills_host_memory)
			host_fills--;
		next.clReleaseEvent(batch[i].event);
	}
	if (finished)
		channel_send_timings(timings, finished);
	return unfinished;
}

// How many at the front a clFinish has shown to be finished.
static size_t count_drained(const struct queue *queue)
{
	return queue->drained > queue->first ? queue->drained - queue->first : 0;
}

// Called with the lock held, which it drops while it talks to the driver.
static void harvest_queue(struct queue *queue, bool only_drained)
{
	for (bool more = true; more && (only_drained ? count_drained(queue) : queue->count);) {
		struct pending batch[BATCH];
		size_t drained = count_drained(queue), count = MIN(drained ?: queue->count, BATCH);
		for (size_t i = 0; i < count; i++)
			batch[i] = *nth(queue, i);
		pthread_mutex_unlock(&lock);
		size_t left = harvest_batch(batch, count, !queue->out_of_order, drained);
		pthread_mutex_lock(&lock);
		queue->first += count - left;
		queue->count -= count - left;
		for (size_t i = 0; i < left; i++)
			*nth(queue, i) = batch[i];
		more = queue->out_of_order ? left < count : !left;
	}
}

// Marks queues that no other thread is harvesting, and unlists those with nothing pending.
static size_t claim_queues(struct queue **claimed)
{
	size_t count = 0;
	for (struct queue **link = &listed, *queue; (queue = *link) && count < MOST_QUEUES;) {
		if (!queue->count && !queue->harvesting) {
			queue->listed = false;
			*link = queue->next_listed;
			continue;
		}
		if (!queue->harvesting) {
			queue->harvesting = true;
			claimed[count++] = queue;
		}
		link = &queue->next_listed;
	}
	return count;
}

// Returns whether it may be worth going on at once: there were too many queues, and some were emptied.
static bool harvest_some_queues(bool only_drained)
{
	struct queue *claimed[MOST_QUEUES];
	bool emptied = false;
	size_t count = claim_queues(claimed);
	for (size_t i = 0; i < count; i++) {
		harvest_queue(claimed[i], only_drained);
		claimed[i]->harvesting = false;
		emptied |= !claimed[i]->count;
	}
	return emptied && count == MOST_QUEUES;
}

static uint64_t timed_harvest(uint64_t began, bool only_drained)
{
	KEEP_ERRNO;
	pthread_mutex_lock(&lock);
	while (harvest_some_queues(only_drained))
		continue;
	pthread_mutex_unlock(&lock);
	uint64_t cost = now_ns() - began;
	channel_charge(cost);
	return cost;
}

void pending_harvest(void)
{
	timed_harvest(now_ns(), false);
}

size_t pending_harvest_before_finish(struct queue *queue)
{
	timed_harvest(now_ns(), true);
	if (!queue)
		return 0;
	pthread_mutex_lock(&lock);
	size_t mark = queue->first + queue->count;
	pthread_mutex_unlock(&lock);
	return mark;
}

void pending_note_drained(struct queue *queue, size_t mark)
{
	pthread_mutex_lock(&lock);
	queue->drained = MAX(queue->drained, mark);
	pthread_mutex_unlock(&lock);
}

void pending_harvest_after_wait(uint64_t now)
{
	if (allowance_left(&prompt_harvests, now) > 0)
		allowance_spend(&prompt_harvests, now, timed_harvest(now, false));
}

// The parent's commands are not the child's to report, and the driver's threads are gone.
static void forget_after_fork(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	listed = NULL;
}

// Registered this late, the last harvest runs before the driver's own exit handlers.
static void prepare_for_exit(void)
{
	pthread_atfork(NULL, NULL, forget_after_fork);
	if (atexit(pending_harvest))
		channel_notice("commands that the program never waited for may be left untimed");
}

void pending_add(struct queue *queue, cl_event event, uint32_t command, bool fills_host_memory)
{
	static atomic_bool prepared;
	if (!prepared && !atomic_exchange(&prepared, true))
		prepare_for_exit();
	if (fills_host_memory)
		host_fills++;
	pthread_mutex_lock(&lock);
	bool held = make_room(queue);
	if (held)
		*nth(queue, queue->count++) = (struct pending){ event, command, fills_host_memory };
	if (!queue->listed) {
		queue->listed = true;
		queue->next_listed = listed;
		listed = queue;
	}
	bool due = ++added % BATCH == 0 && queue->count >= BATCH;
	pthread_mutex_unlock(&lock);
	if (!held) {
		channel_send_timings(&(struct timing_record){ .header.id = command }, 1);
		next.clReleaseEvent(event);
	}
	if (due)
		pending_harvest();
}

bool pending_fills_host_memory(void)
{
	return host_fills;
}
