// task_table.h: the threads, processes and images that chunks come from, each with its analyses' state.
//
// Not thread-safe. What a chunk ends is kept, in that chunk's `ended`, until the chunks before it are done.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "simulate/traced_code.h"
#include "wire/cache_channel.h"

typedef VEC(struct traced_code *) traced_codes_t;

struct known_process {
	uint32_t id;
	pid_t pid;
};

typedef VEC(struct known_process) known_processes_t;

struct task_table {
	const struct model *model;
	int fd;
	struct map processes, images;
	traced_codes_t finished; // Images that nothing will add to any more.
	uint64_t process_count, thread_count;
};

struct owners {
	struct states thread, process;
	struct traced_code *code;
	struct windows *windows; // The thread's, until the next call.
};

struct ended {
	VEC(struct states) threads, processes;
	traced_codes_t images;
};

// False if the chunk's image is unknown or gone, so that its records mean nothing.
bool task_table_admit(struct task_table *tasks, const struct cache_origin *origin, struct owners *owners,
		      struct ended *ended);
// Lists the processes whose pid is known; the caller frees the list.
known_processes_t task_table_list(const struct task_table *tasks);
// For a process that has gone without a word.
void task_table_end_process(struct task_table *tasks, uint32_t id, struct ended *ended);
void task_table_release(struct task_table *tasks, struct ended *ended);
void task_table_destroy(struct task_table *tasks);
