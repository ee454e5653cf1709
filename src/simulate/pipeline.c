#include "simulate/pipeline.h"

#include "base/clock.h"
#include "base/shared_memory.h"
#include "base/thread.h"
#include "base/ticks.h"
#include "simulate/schedule.h"

#include <errno.h>
#include <immintrin.h>
#include <string.h>
#include <sys/param.h>

enum { HELPER = 0, MOST_IMAGES = 1 << 24 };

// A sleep and its waking cost tens of microseconds, about what one piece takes.
static const double longest_spin_s = 100e-6;

struct worker {
	struct pipeline *pipeline;
	unsigned number;
	pthread_t thread;
};

struct pipeline {
	const struct model *model;
	struct shared_memory memory;
	struct cache_channel *channel;
	struct worker workers[MAX_SIMULATION_THREADS + 1];
	unsigned worker_count;
	_Atomic bool stopping, is_held;

	pthread_mutex_t lock;
	_Atomic uint64_t pieces_done;
	// A thread's CPU clock takes a system call, so it is read once, and divided by the pieces' ticks.
	uint64_t recovery_ticks, analysis_ticks;
	double workers_s, caller_s;
	struct schedule schedule;
};

// Runs pieces until none is ready or the backlog is down to `enough`. Returns pieces_done as it last was.
static uint64_t work(struct pipeline *pipeline, unsigned worker, int32_t enough)
{
	struct schedule *schedule = &pipeline->schedule;
	struct cache_channel *channel = pipeline->channel;
	pthread_mutex_lock(&pipeline->lock);
	for (;;) {
		if (!atomic_load(&pipeline->stopping) && !atomic_load(&pipeline->is_held))
			schedule_admit(schedule);
		struct piece piece = atomic_load(&channel->backlog) > enough ? schedule_take(schedule)
									     : (struct piece){ 0 };
		if (!piece.job)
			break;
		bool leaves_work = channel->workers.sleepers && schedule_has_ready(schedule);
		pthread_mutex_unlock(&pipeline->lock);
		if (leaves_work)
			bell_ring(&channel->workers);
		uint64_t start = ticks_now();
		schedule_run(schedule, piece, worker);
		uint64_t spent = ticks_now() - start;
		pthread_mutex_lock(&pipeline->lock);
		*(piece.stage ? &pipeline->analysis_ticks : &pipeline->recovery_ticks) += spent;
		schedule_finish(schedule, piece);
		atomic_fetch_add(&pipeline->pieces_done, 1);
	}
	uint64_t seen = atomic_load(&pipeline->pieces_done);
	pthread_mutex_unlock(&pipeline->lock);
	return seen;
}

static bool has_submissions(const struct pipeline *pipeline)
{
	return ring_has_records(ring_at(&pipeline->channel->full));
}

static bool has_work(struct pipeline *pipeline, uint64_t seen)
{
	return atomic_load(&pipeline->pieces_done) != seen ||
	       (has_submissions(pipeline) && !atomic_load(&pipeline->is_held)) ||
	       atomic_load(&pipeline->stopping);
}

static bool spin_for_work(struct pipeline *pipeline, uint64_t seen)
{
	for (double end = clock_now() + longest_spin_s; !has_work(pipeline, seen); _mm_pause())
		if (clock_now() > end)
			return false;
	return true;
}

static void run_worker(struct pipeline *pipeline, unsigned number)
{
	struct cache_channel *channel = pipeline->channel;
	while (!atomic_load(&pipeline->stopping)) {
		uint64_t seen = work(pipeline, number, INT32_MIN);
		if (spin_for_work(pipeline, seen))
			continue;
		uint32_t rings = bell_rings(&channel->workers);
		if (!has_work(pipeline, seen))
			bell_wait(&channel->workers, rings, CACHE_NAP_MS);
	}
}

static bool schedule_is_drained(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	bool drained = schedule_is_empty(&pipeline->schedule) && !has_submissions(pipeline);
	pthread_mutex_unlock(&pipeline->lock);
	return drained;
}

// Works until the backlog is small, or until the program could make better use of the core.
static void help(struct pipeline *pipeline)
{
	struct cache_channel *channel = pipeline->channel;
	int32_t enough = pipeline->model->threads ? CACHE_BACKLOG_LOW : INT32_MIN;
	while (!atomic_load(&pipeline->stopping)) {
		uint64_t seen = work(pipeline, HELPER, enough);
		if (atomic_load(&channel->backlog) <= CACHE_BACKLOG_LOW)
			return;
		if (schedule_is_drained(pipeline)) {
			// The count is wrong: a writer was killed, or wrote over it.
			atomic_store(&channel->backlog, 0);
			return;
		}
		if (spin_for_work(pipeline, seen))
			continue;
		if (atomic_load(&channel->backlog) < CACHE_BACKLOG_HIGH)
			return;
		nanosleep(&(struct timespec){ .tv_nsec = 100000 }, NULL);
	}
}

static void run_helper(struct pipeline *pipeline)
{
	struct cache_channel *channel = pipeline->channel;
	while (!atomic_load(&pipeline->stopping)) {
		uint32_t rings = bell_rings(&channel->helper);
		bell_ring(&channel->writers);
		if (!atomic_load(&pipeline->stopping))
			bell_wait(&channel->helper, rings, CACHE_NAP_MS);
		help(pipeline);
	}
}

static void *run_thread(void *argument)
{
	struct worker *worker = argument;
	pthread_setname_np(pthread_self(), worker->number == HELPER ? "tare-helper" : "tare-simulate");
	if (worker->number == HELPER)
		run_helper(worker->pipeline);
	else
		run_worker(worker->pipeline, worker->number);
	LOCKED(&worker->pipeline->lock);
	worker->pipeline->workers_s += clock_own_cpu();
	return NULL;
}

struct error *pipeline_create(const struct model *model, const char *translator, struct pipeline **created)
{
	size_t size = MAX(MIN(shared_memory_limit(), cache_image_offset(MOST_IMAGES)), cache_image_offset(2));
	scoped(mem) struct pipeline *pipeline = ecalloc(1, sizeof(*pipeline));
	TRY(shared_memory_create(&pipeline->memory, "tare-cache", size, sizeof(struct cache_channel)));
	struct error *error = shared_memory_sign(&pipeline->memory, 0, CACHE_LAYOUT);
	if (error) {
		shared_memory_destroy(&pipeline->memory);
		return error;
	}
	struct cache_channel *channel = pipeline->channel = pipeline->memory.base;
	channel->options = model_translator_options(model);
	snprintf(channel->translator, sizeof(channel->translator), "%s", translator);
	pipeline->model = model;
	pipeline->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	schedule_init(&pipeline->schedule, model, channel, pipeline->memory.fd);
	*created = take(pipeline);
	return NULL;
}

struct error *pipeline_start(struct pipeline *pipeline)
{
	int failure = 0;
	while (!failure && pipeline->worker_count <= pipeline->model->threads) {
		struct worker *worker = &pipeline->workers[pipeline->worker_count];
		*worker = (struct worker){ .pipeline = pipeline, .number = pipeline->worker_count };
		failure = thread_start(&worker->thread, run_thread, worker);
		pipeline->worker_count += !failure;
	}
	return failure ? error_os(failure, "start a simulation thread") : NULL;
}

known_processes_t pipeline_bury_killed(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	schedule_admit(&pipeline->schedule);
	scoped(vec) known_processes_t known = task_table_list(&pipeline->schedule.tasks);
	pthread_mutex_unlock(&pipeline->lock);
	known_processes_t living = { 0 };
	vec_each (process, &known) {
		if (kill(process->pid, 0) == 0 || errno != ESRCH) {
			vec_push(&living, *process);
			continue;
		}
		pthread_mutex_lock(&pipeline->lock);
		schedule_bury(&pipeline->schedule, process->id);
		pthread_mutex_unlock(&pipeline->lock);
	}
	return living;
}

void pipeline_hold(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	atomic_store(&pipeline->is_held, true);
	schedule_admit(&pipeline->schedule);
	while (!schedule_is_empty(&pipeline->schedule)) {
		pthread_mutex_unlock(&pipeline->lock);
		bell_ring(&pipeline->channel->workers);
		bell_ring(&pipeline->channel->helper);
		nanosleep(&(struct timespec){ .tv_nsec = 50000 }, NULL);
		pthread_mutex_lock(&pipeline->lock);
	}
	pthread_mutex_unlock(&pipeline->lock);
}

void pipeline_resume(struct pipeline *pipeline)
{
	atomic_store(&pipeline->is_held, false);
	bell_ring(&pipeline->channel->workers);
}

void pipeline_finish(struct pipeline *pipeline)
{
	struct cache_channel *channel = pipeline->channel;
	if (atomic_exchange(&pipeline->stopping, true))
		return;
	shared_memory_abandon(&pipeline->memory);
	bell_ring(&channel->writers);
	for (unsigned i = 0; i < pipeline->worker_count; i++) {
		bell_ring(&channel->workers);
		bell_ring(&channel->helper);
		pthread_join(pipeline->workers[i].thread, NULL);
	}
	double start = clock_own_cpu();
	work(pipeline, HELPER, INT32_MIN);
	schedule_admit(&pipeline->schedule);
	schedule_admit_held(&pipeline->schedule);
	work(pipeline, HELPER, INT32_MIN);
	pipeline->caller_s = clock_own_cpu() - start;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	pipeline_finish(pipeline);
	schedule_destroy(&pipeline->schedule);
	shared_memory_destroy(&pipeline->memory);
	free(pipeline);
}

struct cache_channel *pipeline_channel(struct pipeline *pipeline)
{
	return pipeline->channel;
}

char *pipeline_offer(const struct pipeline *pipeline)
{
	return shared_memory_offer(&pipeline->memory, pipeline->memory.path);
}

int pipeline_channel_fd(const struct pipeline *pipeline)
{
	return pipeline->memory.fd;
}

const struct states *pipeline_run_states(const struct pipeline *pipeline)
{
	return &pipeline->schedule.run;
}

struct pipeline_status pipeline_status(struct pipeline *pipeline)
{
	const struct schedule *schedule = &pipeline->schedule;
	pthread_mutex_lock(&pipeline->lock);
	double tick_s = (pipeline->workers_s + pipeline->caller_s) /
			(double)MAX(pipeline->recovery_ticks + pipeline->analysis_ticks, 1);
	struct pipeline_status status = {
		.processes = schedule->tasks.process_count,
		.threads = schedule->tasks.thread_count,
		.record_bytes = schedule->record_bytes,
		.lost_chunks = schedule->lost_chunks + schedule->reader.is_damaged +
			       atomic_load(&pipeline->channel->lost_chunks),
		.translation_s = 1e-9 * (double)atomic_load(&pipeline->channel->translation_ns),
		.caller_s = pipeline->caller_s,
		.recovery_s = tick_s * (double)pipeline->recovery_ticks,
		.analysis_s = tick_s * (double)pipeline->analysis_ticks,
	};
	for (unsigned i = 0; i < CACHE_OBSTACLES; i++)
		status.native_execs[i] = atomic_load(&pipeline->channel->native_execs[i]);
	pthread_mutex_unlock(&pipeline->lock);
	return status;
}

traced_codes_t pipeline_take_finished(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	traced_codes_t finished = pipeline->schedule.tasks.finished;
	pipeline->schedule.tasks.finished = (traced_codes_t){ 0 };
	pthread_mutex_unlock(&pipeline->lock);
	return finished;
}

traced_codes_t pipeline_list_unfinished(struct pipeline *pipeline)
{
	struct schedule *schedule = &pipeline->schedule;
	traced_codes_t codes = { 0 };
	pthread_mutex_lock(&pipeline->lock);
	map_each (entry, &schedule->tasks.images)
		if (entry->pointer)
			vec_push(&codes, entry->pointer);
	for (uint64_t number = schedule->oldest; number < schedule->newest; number++)
		vec_each (code, &schedule->jobs[number % MAX_JOBS].ended.images)
			vec_push(&codes, *code);
	vec_each (code, &schedule->tasks.finished)
		vec_push(&codes, *code);
	pthread_mutex_unlock(&pipeline->lock);
	return codes;
}
