// schedule.h: decides which piece of simulation may run next. It has no threads and takes no lock.
//
// Each full chunk becomes a job. Any number of jobs are recovered at once; then each lane of each analysis
// takes the jobs in the order in which their chunks were submitted.
#pragma once

#include "simulate/recovery.h"
#include "simulate/task_table.h"

enum { MAX_JOBS = 4 * CACHE_CHUNKS, MAX_STAGES = MAX_ANALYSES * MAX_PHASES * MAX_LANES };

// A batch and what the analyses keep with it.
struct workspace {
	struct batch *batch;
	struct states states;
};

struct job {
	enum { JOB_WAITING, JOB_RECOVERING, JOB_ANALYSING, JOB_DONE } state;
	uint32_t chunk;
	struct recovery recovery;
	bool recovered_all; // If not, the job goes round again once its batch has been analysed.
	struct workspace workspace;
	struct owners owners;
	struct ended ended;
	uint8_t phase[MAX_ANALYSES], lanes_left[MAX_ANALYSES];
	bool has_begun_last; // The analyses that come last.
	uint32_t rounds;
};

// One lane of one phase of one analysis.
struct stage {
	uint8_t analysis, phase, lane;
	bool busy;
	uint64_t next_job;
	uint32_t rounds; // That it has finished of that job.
};

// Recovery if `stage` is NULL.
struct piece {
	struct job *job;
	struct stage *stage;
};

struct schedule {
	const struct model *model;
	struct cache_channel *channel;
	struct ring_reader reader;
	struct task_table tasks;
	struct states run;
	struct job jobs[MAX_JOBS];
	uint64_t oldest, unrecovered, newest; // Jobs are numbered without end.
	bool queued[CACHE_CHUNKS];
	struct stage stages[MAX_STAGES];
	unsigned stage_count;
	VEC(struct workspace) spare;
	unsigned workspaces_left;
	uint64_t record_bytes, lost_chunks;
};

// `schedule` is zeroed, and `fd` is the channel's file.
void schedule_init(struct schedule *schedule, const struct model *model, struct cache_channel *channel,
		   int fd);
void schedule_destroy(struct schedule *schedule);

// Takes in the chunks that have been submitted.
void schedule_admit(struct schedule *schedule);
// Takes over the chunks that a process held when it was killed, and ends it.
void schedule_bury(struct schedule *schedule, uint32_t process);
// Takes in what the threads that remain have published. Call it once, at the end.
void schedule_admit_held(struct schedule *schedule);

// The piece that is furthest along, which the caller then owes to schedule_finish(). No job if none is ready.
struct piece schedule_take(struct schedule *schedule);
bool schedule_has_ready(struct schedule *schedule);
// The only call that may run at the same time as others.
void schedule_run(const struct schedule *schedule, struct piece piece, unsigned worker);
void schedule_finish(struct schedule *schedule, struct piece piece);

static inline bool schedule_is_empty(const struct schedule *schedule)
{
	return schedule->oldest == schedule->newest;
}
