// tasks.h: the processes and threads of a recording, and their rows in the profile.
//
// Past a limit, new ones share one pooled row, so that the profile stays bounded: add to a row, never assume
// that it has one owner. A task stays valid, also after it ends, until the session does. But one that is
// pooled becomes another pooled one once thousands more have ended, so that tare's memory stays bounded too.
#pragma once

#include <math.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"
#include "launch/scheduler_clocks.h"
#include "profile/profile.h"

enum { MOST_PROCESS_ROWS = 512, MOST_THREAD_ROWS = 1024 };

struct process {
	int64_t id; // its row
	pid_t pid;
	struct process *parent;
	struct thread *main_thread;
	double cpu_s, cpu_before_s; // within the recording, and before it
	double left_s;              // when it was seen to exit, if it was: its end is noticed later
	double end_s;
	double heap_bytes, highest_heap_bytes; // now, and since it was last taken
	bool has_heap;
	bool told_exit; // and left_s is no guess
	int open_rows;  // of threads that have not ended
	bool ended, pooled;
};

static inline void process_note_heap(struct process *process, double bytes)
{
	process->has_heap = true;
	process->heap_bytes = bytes;
	process->highest_heap_bytes = fmax(process->highest_heap_bytes, bytes);
}

// The highest since the last call, or NAN without a heap profile.
static inline double process_take_heap(struct process *process)
{
	double highest = process->highest_heap_bytes;
	process->highest_heap_bytes = process->heap_bytes;
	return process->has_heap ? highest : NAN;
}

struct thread {
	int64_t id; // its row
	pid_t tid;
	struct process *process;
	double start_s, end_s;
	double cpu_s;                         // since its birth; 0 until it ends, and if unknown
	double cpu_before_s;                  // the recording
	struct scheduler_clocks first_clocks; // from which the sampler counts
	struct scheduler_clocks clocks;       // as it last read them
	bool ended, pooled;
};

static inline double thread_cpu_seconds(const struct thread *thread)
{
	return thread->cpu_s > thread->cpu_before_s ? thread->cpu_s - thread->cpu_before_s : 0;
}

// Pooled tasks that have ended, in a ring.
struct spare_tasks {
	void *tasks[4096];
	size_t ended, reused;
};

struct tasks {
	struct profile *profile;
	int64_t run;
	void (*on_thread)(void *context, struct thread *thread); // that has been added; may be NULL
	void *context;
	struct map threads; // by tid: the latest to have it
	VEC(struct process *) running;
	VEC(void *) allocations;
	struct spare_tasks spare_processes, spare_threads;
	size_t process_rows, thread_rows;
	int64_t pooled_process, pooled_thread;
};

// Times are seconds into the run. Each ends whatever had the same id before. `parent` may be NULL.
struct process *tasks_add_process(struct tasks *tasks, pid_t pid, struct process *parent, double time);
struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, pid_t tid, double time);
// Adds all threads and descendants of a process that was running before the recording, and notes their CPU
// time.
void tasks_add_running(struct tasks *tasks, struct process *process);
// The latest thread with this id, or NULL. A process's id is its main thread's.
struct thread *tasks_find_thread(const struct tasks *tasks, pid_t tid);
// The same, but adds the thread, and its process, if they are unknown.
struct thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid, double time);
// The row that pools threads: for a source whose own rows have reached their limit.
int64_t tasks_pooled_thread(struct tasks *tasks);

// Counts threads of which nothing else is known.
void tasks_pool_threads(struct tasks *tasks, uint32_t count);

void tasks_set_command(struct tasks *tasks, const struct process *process, const char *command);
// Reads its rank from its environment, if it is still there.
void tasks_note_rank(struct tasks *tasks, const struct process *process);
// Does both anew, after an exec.
void tasks_describe_process(struct tasks *tasks, const struct process *process);
// Does nothing for a status of 0.
void tasks_note_failure(struct tasks *tasks, const struct process *process, int exit_status);
void tasks_name_thread(struct tasks *tasks, const struct thread *thread, const char *name);
void tasks_end_thread(struct tasks *tasks, struct thread *thread, double time);
void tasks_end_process(struct tasks *tasks, struct process *process, double time);
void drop_tasks(struct tasks *tasks);
