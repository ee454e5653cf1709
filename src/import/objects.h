// objects.h: the lives of the objects in bytecode logs. Time is counted in steps, one a bytecode.
#pragma once

#include "advice/advisor.h"
#include "base/map.h"
#include "profile/profile.h"

// Start with { .advisor = advisor_create() }.
struct objects {
	struct advisor *advisor;
	int64_t step;
	struct map by_name;
	VEC(struct lifetime) lifetimes;
};

// An object that is on the device already stays as it is. `bytes` is negative if unknown.
void objects_allocate(struct objects *objects, const char *name, int64_t bytes);
void objects_free(struct objects *objects, const char *name);
// Whether it has been uploaded since it was allocated.
bool objects_is_uploaded(struct objects *objects, const char *name);
void objects_transfer(struct objects *objects, const char *name, enum direction direction, int64_t offset,
		      int64_t bytes);
void objects_note_launch(struct objects *objects);

// False if there were too many to write them all.
bool objects_write(const struct objects *objects, struct profile *profile, int64_t run);
void drop_objects(struct objects *objects);
