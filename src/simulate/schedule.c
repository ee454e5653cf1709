#include "simulate/schedule.h"

#include "simulate/pages.h"

void schedule_init(struct schedule *schedule, const struct model *model, struct cache_channel *channel,
		   int fd)
{
	schedule->model = model;
	schedule->channel = channel;
	schedule->tasks = (struct task_table){ .model = model, .fd = fd };
	schedule->run = states_create(model, SCOPE_RUN);
	schedule->workspaces_left = 2 * model->threads + 4;
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		for (unsigned phase = 0; phase < analyses[a]->phase_count; phase++)
			for (unsigned lane = 0; lane < analyses[a]->lanes(model, phase); lane++)
				schedule->stages[schedule->stage_count++] =
					(struct stage){ .analysis = a, .phase = phase, .lane = lane };
}

void schedule_destroy(struct schedule *schedule)
{
	vec_each (workspace, &schedule->spare) {
		pages_free(workspace->batch, sizeof(struct batch));
		states_destroy(&workspace->states, schedule->model, SCOPE_BATCH);
	}
	vec_free(&schedule->spare);
	task_table_destroy(&schedule->tasks); // The states of processes point into that of the run.
	states_destroy(&schedule->run, schedule->model, SCOPE_RUN);
}

static struct job *job_at(struct schedule *schedule, uint64_t number)
{
	return &schedule->jobs[number % MAX_JOBS];
}

static void free_chunk(struct schedule *schedule, uint32_t chunk)
{
	if (chunk) {
		schedule->queued[chunk] = false;
		cache_chunk_free(schedule->channel, chunk);
		atomic_fetch_sub(&schedule->channel->backlog, 1);
	}
}

// Moves every position past the jobs that need nothing from it.
static void advance(struct schedule *schedule)
{
	for (; !schedule_is_empty(schedule) && job_at(schedule, schedule->oldest)->state == JOB_DONE;
	     schedule->oldest++)
		task_table_release(&schedule->tasks, &job_at(schedule, schedule->oldest)->ended);
	while (schedule->unrecovered < schedule->newest &&
	       job_at(schedule, schedule->unrecovered)->state != JOB_WAITING)
		schedule->unrecovered++;
	for (struct stage *stage = schedule->stages; stage < schedule->stages + schedule->stage_count;
	     stage++)
		while (stage->next_job < schedule->newest &&
		       job_at(schedule, stage->next_job)->state == JOB_DONE)
			stage->next_job++;
}

// A chunk that is only borrowed stays with the thread that holds it.
static void add_job(struct schedule *schedule, uint32_t chunk, bool borrowed)
{
	const struct cache_chunk *header = &schedule->channel->chunks[chunk];
	uint32_t used = atomic_load(&header->used);
	struct cache_origin origin = *(const volatile struct cache_origin *)&header->origin;
	struct job *job = job_at(schedule, schedule->newest++);
	*job = (struct job){ .state = JOB_DONE, .chunk = borrowed ? 0 : chunk };
	bool known = task_table_admit(&schedule->tasks, &origin, &job->owners, &job->ended);
	if (known && schedule->stage_count && used && used <= CACHE_CHUNK_MOST_USED) {
		const uint64_t *records = schedule->channel->records[chunk];
		job->state = JOB_WAITING;
		job->recovery = (struct recovery){ .code = job->owners.code,
						   .next = records,
						   .end = records + used / sizeof(*records),
						   .origin = origin,
						   .is_full_chunk = used >= CACHE_CHUNK_FILL };
		if (schedule->model->data && job->owners.windows && !(origin.flags & CACHE_UNCOUNTED))
			job->recovery.window = windows_advance(job->owners.windows, used);
		schedule->record_bytes += used;
	} else {
		schedule->lost_chunks += used != 0;
		free_chunk(schedule, job->chunk);
	}
}

void schedule_admit(struct schedule *schedule)
{
	if (schedule->newest - schedule->oldest > MAX_JOBS - CACHE_CHUNKS)
		return;
	struct ring ring = ring_at(&schedule->channel->full);
	ring_look(&schedule->reader, ring);
	for (uint32_t chunk;
	     schedule->newest - schedule->oldest < MAX_JOBS && ring_read(&schedule->reader, ring, &chunk);)
		if (chunk && chunk < CACHE_CHUNKS && !schedule->queued[chunk]) {
			schedule->queued[chunk] = true;
			add_job(schedule, chunk, false);
		}
	advance(schedule);
}

void schedule_bury(struct schedule *schedule, uint32_t process)
{
	struct cache_channel *channel = schedule->channel;
	schedule_admit(schedule);
	if (schedule->newest - schedule->oldest > MAX_JOBS - CACHE_CHUNKS - 1)
		return; // There will be another chance.
	for (uint32_t chunk = 1; chunk < CACHE_CHUNKS; chunk++) {
		if (!schedule->queued[chunk] && channel->chunks[chunk].origin.process == process) {
			schedule->queued[chunk] = true;
			atomic_fetch_add(&channel->backlog, 1);
			add_job(schedule, chunk, false);
		}
	}
	struct job *job = job_at(schedule, schedule->newest++);
	*job = (struct job){ .state = JOB_DONE };
	task_table_end_process(&schedule->tasks, process, &job->ended);
	advance(schedule);
}

void schedule_admit_held(struct schedule *schedule)
{
	for (uint32_t chunk = 1; chunk < CACHE_CHUNKS && schedule->newest - schedule->oldest < MAX_JOBS;
	     chunk++)
		if (!schedule->queued[chunk] && atomic_load(&schedule->channel->chunks[chunk].used))
			add_job(schedule, chunk, true);
	advance(schedule);
}

static bool stage_is_ready(struct schedule *schedule, const struct stage *stage)
{
	const struct job *job = job_at(schedule, stage->next_job);
	return !stage->busy && stage->next_job < schedule->newest && job->state == JOB_ANALYSING &&
	       job->phase[stage->analysis] == stage->phase && stage->rounds == job->rounds;
}

// Finishing old jobs first frees their batches while those are still in this core's cache.
static struct piece find_ready(struct schedule *schedule)
{
	struct stage *best = NULL;
	for (struct stage *stage = schedule->stages; stage < schedule->stages + schedule->stage_count;
	     stage++)
		if (stage_is_ready(schedule, stage) && (!best || stage->next_job < best->next_job))
			best = stage;
	if (best)
		return (struct piece){ .job = job_at(schedule, best->next_job), .stage = best };
	struct job *job = job_at(schedule, schedule->unrecovered);
	bool has_room = job->workspace.batch || schedule->spare.count || schedule->workspaces_left;
	return (struct piece){ .job = schedule->unrecovered < schedule->newest && has_room ? job : NULL };
}

bool schedule_has_ready(struct schedule *schedule)
{
	return find_ready(schedule).job;
}

static struct workspace take_workspace(struct schedule *schedule)
{
	if (schedule->spare.count)
		return schedule->spare.items[--schedule->spare.count];
	schedule->workspaces_left--;
	return (struct workspace){ .batch = pages_allocate(sizeof(struct batch)),
				   .states = states_create(schedule->model, SCOPE_BATCH) };
}

struct piece schedule_take(struct schedule *schedule)
{
	struct piece piece = find_ready(schedule);
	if (piece.stage) {
		piece.stage->busy = true;
	} else if (piece.job) {
		piece.job->state = JOB_RECOVERING;
		if (!piece.job->workspace.batch)
			piece.job->workspace = take_workspace(schedule);
		advance(schedule);
	}
	return piece;
}

void schedule_run(const struct schedule *schedule, struct piece piece, unsigned worker)
{
	struct job *job = piece.job;
	if (!piece.stage) {
		job->recovered_all = recover(&job->recovery, schedule->model, worker, job->workspace.batch);
		return;
	}
	unsigned a = piece.stage->analysis;
	analyses[a]->run(&(struct task){
		.model = schedule->model,
		.code = job->owners.code,
		.batch = job->workspace.batch,
		.phase = piece.stage->phase,
		.lane = piece.stage->lane,
		.state = { [SCOPE_BATCH] = job->workspace.states.of[a],
			   [SCOPE_THREAD] = job->owners.thread.of[a],
			   [SCOPE_PROCESS] = job->owners.process.of[a],
			   [SCOPE_IMAGE] = job->owners.code->states.of[a],
			   [SCOPE_RUN] = schedule->run.of[a] },
	});
}

// Goes to the first phase from `phase` on that has lanes.
static void enter_phase(const struct model *model, struct job *job, unsigned a, unsigned phase)
{
	while (phase < analyses[a]->phase_count && !analyses[a]->lanes(model, phase))
		phase++;
	job->phase[a] = phase;
	job->lanes_left[a] = phase < analyses[a]->phase_count ? analyses[a]->lanes(model, phase) : 0;
}

static bool has_lanes_left(const struct job *job)
{
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		if (job->lanes_left[a])
			return true;
	return false;
}

// Starts the analyses that come first, or if those are done or not wanted, the ones that come last.
static void begin_analyses(const struct model *model, struct job *job, bool last)
{
	job->has_begun_last = last;
	for (unsigned a = 0; a < MAX_ANALYSES; a++)
		enter_phase(model, job, a, analyses[a]->comes_last == last ? 0 : MAX_PHASES);
	if (!last && !has_lanes_left(job))
		begin_analyses(model, job, true);
}

static void finish_recovery(struct schedule *schedule, struct job *job)
{
	job->state = JOB_ANALYSING;
	begin_analyses(schedule->model, job, false);
	if (job->recovered_all) {
		schedule->lost_chunks += job->recovery.damaged;
		free_chunk(schedule, job->chunk);
	}
}

static void finish_stage(struct schedule *schedule, struct job *job, struct stage *stage)
{
	uint64_t number = stage->next_job;
	stage->busy = false;
	stage->next_job += job->recovered_all;
	stage->rounds = job->recovered_all ? 0 : stage->rounds + 1;
	if (--job->lanes_left[stage->analysis] == 0)
		enter_phase(schedule->model, job, stage->analysis, stage->phase + 1);
	if (!has_lanes_left(job) && !job->has_begun_last)
		begin_analyses(schedule->model, job, true);
	if (has_lanes_left(job))
		return;
	if (job->recovered_all) {
		job->state = JOB_DONE;
		vec_push(&schedule->spare, job->workspace);
	} else {
		job->state = JOB_WAITING;
		job->rounds++;
		schedule->unrecovered = number;
	}
}

void schedule_finish(struct schedule *schedule, struct piece piece)
{
	if (piece.stage)
		finish_stage(schedule, piece.job, piece.stage);
	else
		finish_recovery(schedule, piece.job);
	advance(schedule);
}
