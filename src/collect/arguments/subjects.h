// subjects.h: the parameters and routines whose calls are counted, and the rows that the agents' table makes
// in the profile.
#pragma once

#include "collect/arguments/requests.h"
#include "collect/arguments/routines.h"
#include "patch/intercept.h"
#include "profile/profile.h"

// Zero-initialised it has none. Any thread may add to it.
struct subjects {
	pthread_mutex_t lock;
	struct map by_recipe; // struct subject
	struct map routines;  // their numbers plus one, by name
	uint32_t parameter_count;
};

// These add the function's intercept, unless there is no room. The image and the name must outlive the
// subjects.
bool subjects_add_parameter(struct subjects *subjects, struct image *image, const struct symbol *symbol,
			    const char *name, const struct parameter *parameter, intercepts_t *intercepts);
bool subjects_add_routine(struct subjects *subjects, struct image *image, const struct symbol *symbol,
			  struct shaped_routine routine, intercepts_t *intercepts);
// Replaces the run's rows. Nothing in the table is trusted.
void subjects_write(struct subjects *subjects, const struct argument_table *table, double seconds_per_tick,
		    struct profile *profile, int64_t run);
void drop_subjects(struct subjects *subjects);
