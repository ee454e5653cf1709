// rank.h: where a process stands in a parallel job, as its launcher's and scheduler's variables tell.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "profile/profile.h"

// Numbers that are not known are -1.
struct rank {
	const char *launcher; // NULL if it is not a rank
	long number, count;
	long array, array_task; // a scheduler's job array, and the index in it
	char launch[13];        // the same for all ranks that were started together, and new for each rerun
};

struct rank rank_of_self(void);
// By the environment that the process was last executed with.
struct rank rank_of_process(pid_t pid);

// Whether other processes may be writing under the same output name.
static inline bool rank_has_siblings(const struct rank *rank)
{
	return rank->launcher || rank->array_task >= 0;
}

// Notes that the run is part of the rank's job, or follows it.
void profile_add_job(struct profile *profile, int64_t run, const struct rank *rank);
